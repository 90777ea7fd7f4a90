package resources

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"

	"github.com/deployer/deployer/internal/abandon"
)

// LoadOptions adjusts Load.
type LoadOptions struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Warn, when set, receives the mistakes that kapp lets pass, which then do
	// not fail the load. Of a repeated key, the last value wins. It is called
	// in input order, from the goroutine that called Load.
	Warn func(error)
	// Decrypt, when set, turns the content of each file into the text to parse.
	// It is called for several files at once.
	Decrypt func(ctx context.Context, content []byte) ([]byte, error)
}

// Load reads the objects in files, folders, HTTP(S) URLs and "-", in input
// order. It reports all mistakes at once, joined, each with its file and line,
// and with them returns the objects that were in order.
func Load(ctx context.Context, paths []string, opts LoadOptions) ([]*Object, error) {
	// A read from a terminal or a pipe cannot be cancelled, only abandoned.
	documents, _ := abandon.Run(ctx, func() ([]*document, error) {
		return splitAll(ctx, readPaths(ctx, paths, opts.Stdin), opts.Decrypt), nil
	})
	results := parseAll(ctx, documents, opts.Warn != nil)
	if err := cmp.Or(context.Cause(ctx), otherToolsInput(documents, results)); err != nil {
		return nil, err
	}
	return gather(results, opts.Warn)
}

// Parse reads the objects in YAML or JSON text as Load does for a file of that name.
func Parse(name string, data []byte) ([]*Object, error) {
	return gather(parseAll(context.Background(), split(name, bytes.Clone(data)), false), nil)
}

// ParseLenient is [Parse] for what a program has printed. It has the limits of [Load], and lets pass what
// LoadOptions.Warn would hear of. The text must not change afterwards.
func ParseLenient(ctx context.Context, name string, text []byte) ([]*Object, error) {
	var r reader
	r.add(name, text, int64(len(text)))
	results := parseAll(ctx, splitAll(ctx, r.files, nil), true)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return gather(results, func(error) {})
}

// parsed is what one document yields.
type parsed struct {
	objects  []*Object
	errs     []error
	warnings []error
}

func parseAll(ctx context.Context, documents []*document, lenient bool) []parsed {
	results := make([]parsed, len(documents))
	var mistakes, aliasBytes atomic.Int64
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), len(documents), func(i int) {
		if mistakes.Load() <= maxMistakes {
			d := decoder{document: documents[i], lenient: lenient, aliasBytes: &aliasBytes}
			results[i] = d.decode()
			mistakes.Add(int64(len(results[i].errs)))
		}
	})
	return results
}

func gather(results []parsed, warn func(error)) ([]*Object, error) {
	objects := make([]*Object, 0, len(results))
	var errs []error
	for _, result := range results {
		if len(result.errs) == 0 {
			objects = append(objects, result.objects...)
		}
		errs = append(errs, result.errs...)
		for _, warning := range result.warnings {
			warn(warning)
		}
	}
	if len(errs) > maxMistakes {
		return nil, errors.Join(append(errs[:maxMistakes], fmt.Errorf("stopped reading after %d mistakes", maxMistakes))...)
	}
	return objects, errors.Join(errs...)
}

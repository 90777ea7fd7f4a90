package resources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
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
	read := make(chan []*document, 1)
	go func() { read <- splitAll(ctx, readPaths(ctx, paths, opts.Stdin), opts.Decrypt) }()
	select {
	case documents := <-read:
		results := parseAll(ctx, documents, opts.Warn != nil)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err := otherToolsInput(documents, results); err != nil {
			return nil, err
		}
		return gather(results, opts.Warn)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Parse reads the objects in YAML or JSON text as Load does for a file of that name.
func Parse(name string, data []byte) ([]*Object, error) {
	return gather(parseAll(context.Background(), split(name, bytes.Clone(data)), false), nil)
}

// parsed is what one document yields.
type parsed struct {
	objects  []*Object
	errs     []error
	warnings []error
}

func parseAll(ctx context.Context, documents []*document, lenient bool) []parsed {
	results := make([]parsed, len(documents))
	var taken, mistakes, aliasBytes atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(documents)) {
		workers.Go(func() {
			for ctx.Err() == nil && mistakes.Load() <= maxMistakes {
				i := int(taken.Add(1)) - 1
				if i >= len(documents) {
					return
				}
				d := decoder{document: documents[i], lenient: lenient, aliasBytes: &aliasBytes}
				results[i] = d.decode()
				mistakes.Add(int64(len(results[i].errs)))
			}
		})
	}
	workers.Wait()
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

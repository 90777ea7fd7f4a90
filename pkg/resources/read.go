package resources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/deployer/deployer/pkg/option"
)

const (
	stdinName    = "stdin"
	fetchTimeout = time.Minute
	// concurrentFiles is above the number of cores because decrypting may wait for a key service.
	concurrentFiles = 32
)

var errInputTooLarge = fmt.Errorf("the input is larger than the limit of %d MiB", maxInputBytes/mebibyte)

// reader gathers the files of all paths, within the limit on their size.
type reader struct {
	// files each hold a whole file's text.
	files []*document
	size  int64
	marks int
}

func readPaths(ctx context.Context, paths []string, stdin io.Reader) []*document {
	var r reader
	for _, path := range paths {
		switch {
		case path == "-" && stdin == nil:
			r.fail(stdinName, errors.New("not available, or named more than once"))
		case path == "-":
			r.read(stdinName, stdin, 0)
			stdin = nil
		case strings.HasPrefix(path, "oci://"):
			r.fail("oci://...", fmt.Errorf("%s reads no registry; give a Helm chart with %s", option.Paths, option.Chart))
		case isURL(path):
			r.fetch(ctx, path)
		default:
			r.readPath(ctx, path)
		}
	}
	return r.files
}

// splitAll decrypts files and cuts them into documents.
func splitAll(ctx context.Context, files []*document, decrypt func(context.Context, []byte) ([]byte, error)) []*document {
	documents := make([][]*document, len(files))
	workqueue.ParallelizeUntil(ctx, concurrentFiles, len(files), func(i int) {
		f := files[i]
		if f.err == nil && decrypt != nil {
			f.text, f.err = decrypt(ctx, f.text)
		}
		if documents[i] = files[i : i+1]; f.err == nil {
			documents[i] = split(f.file, f.text)
		}
	})
	return slices.Concat(documents...)
}

// isURL accepts any scheme, so that a mistyped one does not get a password
// printed as part of a file name.
func isURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && len(scheme) > 1 && !strings.ContainsAny(scheme, `/\`)
}

func (r *reader) readPath(ctx context.Context, path string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		r.readFile(path)
		return
	}
	for _, file := range listFolder(ctx, path, r.fail) {
		r.readFile(file)
	}
}

func (r *reader) readFile(path string) {
	file, err := os.Open(path)
	if err != nil {
		r.fail(path, err)
		return
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		r.fail(path, err)
		return
	}
	r.read(path, file, info.Size())
}

func (r *reader) fetch(ctx context.Context, address string) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		scheme, _, _ := strings.Cut(address, "://")
		r.fail(scheme+"://...", errors.New("not a valid URL"))
		return
	}
	// The user and the query may hold credentials.
	name := (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}).String()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.fail(name, err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	if code := response.StatusCode; code/100 != 2 {
		r.fail(name, fmt.Errorf("the server answered %d %s", code, http.StatusText(code)))
		return
	}
	r.read(name, response.Body, max(response.ContentLength, 0))
}

// read adds one file. The size is 0 where it is not known.
func (r *reader) read(name string, from io.Reader, size int64) {
	room := maxInputBytes - r.size
	if room < 0 || r.marks > maxInputMarks {
		return // Reported for an earlier file.
	}
	var text bytes.Buffer
	if size <= room {
		text.Grow(int(size) + bytes.MinRead)
		var err error
		if size, err = text.ReadFrom(io.LimitReader(from, room+1)); err != nil {
			r.fail(name, err)
			return
		}
	}
	r.add(name, text.Bytes(), size)
}

// add counts a file against the limits. Its content may be missing if its size is past them.
func (r *reader) add(name string, content []byte, size int64) {
	room := maxInputBytes - r.size
	r.size += min(size, room+1)
	if size > room {
		r.fail(name, errInputTooLarge)
		return
	}
	if r.marks += countMarks(content); r.marks > maxInputMarks {
		r.fail(name, fmt.Errorf("the input has more than the limit of %d million values", maxInputMarks/1_000_000))
		return
	}
	r.files = append(r.files, &document{file: name, text: content})
}

// fail records an unreadable path in its place among the files.
func (r *reader) fail(name string, err error) {
	// These two repeat the name, the first with its credentials.
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	} else if wrapper, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapper.Err
	}
	r.files = append(r.files, &document{file: name, err: err})
}

package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	downloadTimeout  = 10 * time.Minute
	answerTimeout    = time.Minute
	progressInterval = 2 * time.Second
	maxRedirects     = 10
)

// fetcher downloads charts.
type fetcher struct {
	plainHTTP bool
	progress  func(string)
	// indexes holds a func() ([]byte, error) for each repository's URL.
	indexes sync.Map
}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	return transport
}

// fromURL downloads a file, with the login of the listed repository that it lies in.
func (f *fetcher) fromURL(ctx context.Context, address string) ([]byte, error) {
	r, err := repositoryAt(address)
	if err != nil {
		return nil, err
	}
	return f.get(ctx, r, address)
}

func (f *fetcher) get(ctx context.Context, r repository, address string) ([]byte, error) {
	transport, err := r.transport()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errNotURL
	}
	// The transport adds the login where it belongs. The client would take this one along on redirects.
	request.URL.User = nil
	response, err := (&http.Client{Transport: transport, Timeout: downloadTimeout, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		// The wrapper repeats the URL with its query.
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	}
	if response.ContentLength > maxChartBytes {
		return nil, errTooLarge
	}
	return readAll(f.reporting(response.Body, withoutCredentials(address), response.ContentLength))
}

// checkRedirect keeps secrets from a redirect's target. net/http puts the former URL with its query
// into Referer, and keeps Authorization for other ports and for subdomains.
func checkRedirect(request *http.Request, before []*http.Request) error {
	if len(before) >= maxRedirects {
		return errors.New("too many redirects")
	}
	request.Header.Del("Referer")
	if !sameOrigin(request.URL, before[0].URL) {
		request.Header.Del("Authorization")
	}
	return nil
}

// reporting says that a download starts, and then how far a slow one has come.
func (f *fetcher) reporting(from io.Reader, name string, size int64) io.Reader {
	if f.progress == nil {
		return from
	}
	f.progress("Downloading " + name)
	return io.TeeReader(from, &progressWriter{report: f.progress, name: name, size: size, reported: time.Now()})
}

type progressWriter struct {
	report     func(string)
	name       string
	size, done int64
	reported   time.Time
}

func (w *progressWriter) Write(data []byte) (int, error) {
	w.done += int64(len(data))
	if time.Since(w.reported) >= progressInterval {
		w.reported = time.Now()
		line := fmt.Sprintf("Downloading %s: %d KiB", w.name, w.done>>10)
		if w.size > 0 {
			line += fmt.Sprintf(" of %d", w.size>>10)
		}
		w.report(line)
	}
	return len(data), nil
}

var errNotURL = errors.New("not a valid HTTP(S) URL")

// withoutCredentials drops a URL's user and query. Other text stays as it is.
func withoutCredentials(address string) string {
	scheme, _, found := strings.Cut(address, "://")
	if !found {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return scheme + "://..."
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}

// sameOrigin compares scheme, host and port.
func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

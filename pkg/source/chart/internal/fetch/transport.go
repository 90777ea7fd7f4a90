package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	answerTimeout    = time.Minute
	progressInterval = 2 * time.Second
)

// content is what a transport downloads.
type content int

const (
	textFile content = iota
	packageFile
	registryContent
)

// checkedTransport sees each request of Helm's, redirects included.
type checkedTransport struct {
	repository
	ctx         context.Context
	progress    func(string)
	name        string
	kind        content
	own, others func() (*http.Transport, error)
}

// transport returns a checkedTransport within an http.Transport, the only type that Helm's getter takes.
func (c Client) transport(ctx context.Context, r repository, name string, kind content) *http.Transport {
	t := &checkedTransport{repository: r, ctx: ctx, progress: c.Progress, name: WithoutCredentials(name), kind: kind}
	t.own = sync.OnceValues(func() (*http.Transport, error) { return t.connect(true) })
	t.others = sync.OnceValues(func() (*http.Transport, error) { return t.connect(false) })
	// With a TLSNextProto, HTTP/2 does not claim the scheme https for itself.
	outer := &http.Transport{TLSNextProto: map[string]func(string, *tls.Conn) http.RoundTripper{}}
	outer.RegisterProtocol("http", t)
	outer.RegisterProtocol("https", t)
	return outer
}

// connect returns the transport for the repository's own host, or for those that it points to.
func (t *checkedTransport) connect(own bool) (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: t.InsecureSkipTLSVerify}
	if t.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if !own || t.publicCAs {
			if system, err := x509.SystemCertPool(); err == nil {
				config.RootCAs = system
			}
		}
		if text, err := os.ReadFile(t.CAFile); err != nil {
			return nil, fmt.Errorf("reading the CA file: %w", err)
		} else if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM format", t.CAFile)
		}
	}
	if t.CertFile != "" && t.KeyFile != "" && (own || t.PassCredentialsAll) {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate %s: %w", t.CertFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Some servers mark a package as Content-Encoding: gzip, and net/http would then unzip it.
	transport.TLSClientConfig, transport.ResponseHeaderTimeout, transport.DisableCompression = config, answerTimeout, t.kind != textFile
	return transport, nil
}

func (t *checkedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	// On a redirect, net/http sends the former URL with its query, and keeps the login for other ports and subdomains.
	request = request.Clone(t.ctx)
	request.Header.Del("Referer")
	if !sameOrigin(request.URL, first.URL) {
		request.Header.Del("Authorization")
	}
	connect, own := t.others, sameOrigin(request.URL, t.url)
	if own {
		connect = t.own
	}
	// As in Helm, passed credentials go where the index points, but follow no redirect to another host name.
	passed := t.PassCredentialsAll && request.URL.Hostname() == first.URL.Hostname()
	if t.kind != registryContent && t.Username+t.Password != "" && (own || passed) {
		request.SetBasicAuth(t.Username, t.Password)
	}
	transport, err := connect()
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	return t.limit(response, t.kind != registryContent || strings.Contains(first.URL.Path, "/blobs/"))
}

// limit bounds a response's size, and reports the progress of a file.
func (t *checkedTransport) limit(response *http.Response, isFile bool) (*http.Response, error) {
	limited := &body{ReadCloser: response.Body, size: response.ContentLength, reported: time.Now()}
	switch code := response.StatusCode; {
	case code >= http.StatusBadRequest && t.kind != registryContent:
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	case response.ContentLength > MaxBytes:
		response.Body.Close()
		return nil, ErrTooLarge
	case code == http.StatusOK && isFile && t.progress != nil:
		limited.report = func(detail string) { t.progress("Downloading " + t.name + detail) }
		limited.report("")
	}
	response.Body = limited
	return response, nil
}

// body fails at the size limit, and tells how far a slow download has come.
type body struct {
	io.ReadCloser
	size, done int64
	report     func(detail string)
	reported   time.Time
}

func (b *body) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if b.done += int64(n); b.done > MaxBytes {
		return 0, ErrTooLarge
	}
	if b.report != nil && time.Since(b.reported) >= progressInterval {
		detail := fmt.Sprintf(": %d KiB", b.done>>10)
		if b.size > 0 {
			detail += fmt.Sprintf(" of %d", b.size>>10)
		}
		b.reported = time.Now()
		b.report(detail)
	}
	return n, err
}

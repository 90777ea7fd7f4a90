package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"
)

// Concurrency is how many requests are in flight at most.
const Concurrency = 32

const (
	// defaultTimeout is longer than the minute after which the API server itself gives up on a request.
	defaultTimeout = 75 * time.Second
	// watchTimeout is short because the server sends a watch's response headers at once, before any event.
	watchTimeout = 4 * time.Second
)

var errNoAnswer = errors.New("no answer")

// transport limits the requests in flight and the time that each may go without an answer, and reads the server's clock
// from the Date header. A request normally takes one of the Concurrency slots. A 429 doubles the slots that each later
// request takes, and any other response lowers that number by one.
type transport struct {
	next        http.RoundTripper
	timeout     time.Duration
	slots       *semaphore.Weighted
	penalty     atomic.Int64
	clockOffset atomic.Int64
	reached     atomic.Bool
}

func newTransport() *transport {
	return &transport{slots: semaphore.NewWeighted(Concurrency), timeout: defaultTimeout}
}

// install makes a config send its requests through the transport.
func (t *transport) install(config *rest.Config) {
	// Enforce the config's timeout here. As the HTTP client's timeout it would also end every watch and log stream.
	if config.Timeout > 0 {
		t.timeout, config.Timeout = config.Timeout, 0
	}
	// By default client-go reads a token file again after a minute, and not after a 401.
	if file := config.BearerTokenFile; file != "" && config.ExecProvider == nil && config.AuthProvider == nil {
		config.BearerToken, config.BearerTokenFile = "", ""
		config.Wrap(clienttransport.ResettableTokenSourceWrapTransport(clienttransport.NewCachedFileTokenSource(file)))
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		t.next = next
		return t
	})
}

// call is shared, through a request's context, by the transport and the code that sends the request.
type call struct {
	// writeCheck is called right before the request is sent.
	writeCheck func() error
	// urgent requests do not wait for a slot.
	urgent bool
	// stream is set for a response that may stay silent for long once it has begun.
	stream bool
	// timeout, if set, shortens the transport's.
	timeout time.Duration
	// retryAfter is the duration that the last response asked for.
	retryAfter atomic.Int64
}

type callKey struct{}

// writeCheckError carries a check's refusal through the HTTP client.
type writeCheckError struct{ error }

func (c *call) checkWrite() error {
	if c.writeCheck == nil {
		return nil
	}
	if err := c.writeCheck(); err != nil {
		return writeCheckError{err}
	}
	return nil
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	c, found := ctx.Value(callKey{}).(*call)
	if !found {
		c = &call{}
	}
	// The write check may block, so it runs before a slot is taken. It runs again afterwards, because the
	// wait for a slot can be long.
	if err := c.checkWrite(); err != nil {
		return nil, err
	}
	weight := min(1+t.penalty.Load(), Concurrency/2)
	if !c.urgent {
		if err := t.slots.Acquire(ctx, weight); err != nil {
			return nil, err
		}
		defer t.slots.Release(weight)
	}
	if err := c.checkWrite(); err != nil {
		return nil, err
	}

	response, err := t.send(request, c)
	if err != nil {
		return nil, err
	}
	t.reached.Store(true)
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clockOffset.Store(int64(time.Until(date)))
	}
	if response.StatusCode == http.StatusTooManyRequests {
		t.penalty.Store(2*weight - 1)
	} else if weight > 1 {
		t.penalty.Store(weight - 2)
	}
	// Remove Retry-After and leave it to Client.retry. client-go would obey it up to ten times, however long it says,
	// within each of our own attempts.
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		c.retryAfter.Store(seconds * int64(time.Second))
		response.Header.Del("Retry-After")
	}
	return response, nil
}

// send gives up when the headers, or the next part of the body, take longer than the timeout.
func (t *transport) send(request *http.Request, c *call) (*http.Response, error) {
	timeout := t.timeout
	if c.timeout > 0 {
		timeout = min(timeout, c.timeout)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w within %s", errNoAnswer, timeout)) })
	defer timer.Stop()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer cancel(nil)
		return nil, timeoutOr(ctx, err)
	}
	body := &timedBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel}
	if !c.stream || response.StatusCode != http.StatusOK {
		body.timer, body.timeout = timer, timeout
	}
	response.Body = body
	return response, nil
}

func timeoutOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, errNoAnswer) {
		return cause
	}
	return err
}

// timedBody runs the request's timer, if it has one, during each read.
type timedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

func (b *timedBody) Read(p []byte) (int, error) {
	if b.timer != nil {
		b.timer.Reset(b.timeout)
		defer b.timer.Stop()
	}
	n, err := b.ReadCloser.Read(p)
	return n, timeoutOr(b.ctx, err)
}

func (b *timedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

package cluster

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Concurrency is how many requests are in flight at most.
const Concurrency = 32

// transport bounds the requests in flight, and reads the server's clock.
// After a 429 each request takes twice as many slots, and each success lowers that by one.
type transport struct {
	next        http.RoundTripper
	slots       *semaphore.Weighted
	penalty     atomic.Int64
	clockOffset atomic.Int64
	reached     atomic.Bool
}

func newTransport() *transport {
	return &transport{slots: semaphore.NewWeighted(Concurrency)}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Two requests always fit, so that a slow one cannot hold up a lock's renewal.
	weight := min(1+t.penalty.Load(), Concurrency/2)
	if err := t.slots.Acquire(request.Context(), weight); err != nil {
		return nil, err
	}
	defer t.slots.Release(weight)

	response, err := t.next.RoundTrip(request)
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
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

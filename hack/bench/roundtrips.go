package main

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// span is the time from a request's arrival to the start of its answer.
type span struct{ start, end time.Time }

// runFromAfar runs a job through a proxy that delays each request, and counts the requests that ran in sequence.
func (t *trial) runFromAfar(ctx context.Context, j job) (figures, error) {
	var mu sync.Mutex
	var spans []span
	slow, stop, err := t.cluster.Proxy(t.dir, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		start := time.Now()
		time.Sleep(t.delay)
		answer := &timedWriter{ResponseWriter: w}
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			spans = append(spans, span{start, answer.began})
		}()
		server.ServeHTTP(answer, r)
	})
	if err != nil {
		return figures{}, err
	}
	f, err := t.run(ctx, slow, j)
	stop() // waits for the handlers
	f.roundTrips = longestSequence(spans)
	return f, err
}

// timedWriter notes when an answer begins. Its end would come too late: the
// client may have sent its next request before the handler returns.
type timedWriter struct {
	http.ResponseWriter
	began time.Time
}

func (w *timedWriter) WriteHeader(code int) {
	w.began = time.Now()
	w.ResponseWriter.WriteHeader(code)
}

func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// longestSequence returns the most spans that follow one another without
// overlap: an upper bound on the requests that had to wait for each other.
func longestSequence(spans []span) int {
	slices.SortFunc(spans, func(a, b span) int { return a.end.Compare(b.end) })
	var length int
	var last time.Time
	for _, s := range spans {
		if !s.start.Before(last) {
			length++
			last = s.end
		}
	}
	return length
}

package cluster

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// nearbyLatency is how soon a server on the same machine or in the same data centre answers.
const nearbyLatency = 5 * time.Millisecond

// link saves work on the way to the server: it opens one connection where it can, and has a nearby server not compress.
type link struct {
	next http.RoundTripper
	// dialled is set by the first request, and connected is closed once that has a connection or has failed.
	dialled   atomic.Bool
	connected chan struct{}
	nearby    atomic.Bool
}

func newLink(next http.RoundTripper) *link { return &link{next: next, connected: make(chan struct{})} }

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.dialled.CompareAndSwap(false, true) {
		return l.sendFirst(request)
	}
	// net/http learns only from a finished handshake that HTTP/2 lets it share a connection. Until then it would open one for each request.
	select {
	case <-l.connected:
	case <-request.Context().Done():
		return nil, context.Cause(request.Context())
	}
	// Compressing takes longer than sending to a nearby client. The address does not tell, since a tunnel ends on this machine too.
	if l.nearby.Load() {
		request = utilnet.CloneRequest(request)
		request.Header.Set("Accept-Encoding", "identity")
	}
	sent := time.Now()
	response, err := l.next.RoundTrip(request)
	if err == nil && time.Since(sent) < nearbyLatency {
		l.nearby.Store(true)
	}
	return response, err
}

func (l *link) sendFirst(request *http.Request) (*http.Response, error) {
	release := sync.OnceFunc(func() { close(l.connected) })
	defer release()
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { release() }}
	return l.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (l *link) WrappedRoundTripper() http.RoundTripper { return l.next }

package cluster

import (
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// nearbyLatency is how soon a server on the same machine or in the same data centre answers.
const nearbyLatency = 5 * time.Millisecond

// compressionProbe asks a server that has answered quickly not to compress, which would take longer than sending. The
// address does not tell whether a server is nearby, since a tunnel ends on this machine too.
type compressionProbe struct {
	next   http.RoundTripper
	nearby atomic.Bool
}

func (p *compressionProbe) RoundTrip(request *http.Request) (*http.Response, error) {
	if p.nearby.Load() {
		request = utilnet.CloneRequest(request)
		request.Header.Set("Accept-Encoding", "identity")
		return p.next.RoundTrip(request)
	}
	sent := time.Now()
	afterHandshake := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent = time.Now() }}
	response, err := p.next.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), afterHandshake)))
	if err == nil && time.Since(sent) < nearbyLatency {
		p.nearby.Store(true)
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (p *compressionProbe) WrappedRoundTripper() http.RoundTripper { return p.next }

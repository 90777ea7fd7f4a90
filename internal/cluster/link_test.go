package cluster

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

var configMapRef = Ref{ConfigMaps, "ns", "w"}

func TestFirstRequestsShareOneConnection(t *testing.T) {
	const requests = 8
	var connections, arrived atomic.Int32
	all := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		// No request is answered before all have come, so none can have waited for another's answer.
		if arrived.Add(1) == requests {
			close(all)
		}
		<-all
		reply(w, http.StatusOK, widgetJSON)
	}))
	server.EnableHTTP2 = true
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	client, err := New(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	require.NoError(t, err)

	require.NoError(t, Each(make([]int, requests), func(int, int) error {
		_, err := client.Get(t.Context(), configMapRef)
		return err
	}))
	assert.EqualValues(t, 1, connections.Load())
}

func TestOnlyANearbyServerIsAskedNotToCompress(t *testing.T) {
	for latency, want := range map[time.Duration]string{time.Millisecond: "identity", 20 * time.Millisecond: ""} {
		synctest.Test(t, func(t *testing.T) {
			var asked string
			slow := &fakeServer{handle: func(w http.ResponseWriter, r *http.Request) {
				asked = r.Header.Get("Accept-Encoding")
				time.Sleep(latency)
				reply(w, http.StatusOK, widgetJSON)
			}}
			client, err := New(&rest.Config{Host: "http://127.0.0.1", Transport: slow})
			require.NoError(t, err)
			for range 3 {
				_, err := client.Get(t.Context(), configMapRef)
				require.NoError(t, err)
			}
			assert.Equal(t, want, asked, latency)
		})
	}
}

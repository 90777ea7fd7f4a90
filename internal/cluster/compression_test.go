package cluster

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

var configMapRef = Ref{ConfigMaps, "ns", "w"}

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

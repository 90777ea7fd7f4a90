package record

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// slowServer stores one record, on synctest's clock.
type slowServer struct {
	t *testing.T

	mu       sync.Mutex
	latency  time.Duration
	stored   *resources.Object
	version  int
	failures []int
}

func (s *slowServer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	sent := resources.New(nil)
	if r.Method != http.MethodGet {
		assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&sent.Object))
		if sent.GetName() != "app" {
			assert.True(s.t, s.lock().HeldAt(time.Now()), "a write was sent without the lock")
		}
		if err := cluster.Sleep(r.Context(), s.latency); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Method == http.MethodGet:
		sent = s.stored
	case sent.GetName() != "app":
	case len(s.failures) > 0:
		w.Header().Set("Retry-After", "16")
		w.WriteHeader(s.failures[0])
		s.failures = s.failures[1:]
	case s.stored != nil && sent.GetResourceVersion() != s.stored.GetResourceVersion():
		w.WriteHeader(http.StatusConflict)
	default:
		s.store(sent)
	}
	err := json.NewEncoder(w).Encode(sent.Object)
	return w.Result(), err
}

func (s *slowServer) store(o *resources.Object) {
	s.version++
	o.SetResourceVersion(strconv.Itoa(s.version))
	s.stored = o
}

func (s *slowServer) lock() Lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, err := Decode(s.stored)
	assert.NoError(s.t, err)
	return r.Lock
}

// acquire takes the lock, and returns a function that makes guarded writes.
func (s *slowServer) acquire() (*Held, func(writes int) error) {
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: s})
	require.NoError(s.t, err)
	held, ctx, err := Acquire(s.t.Context(), client, New("ns", "app", "1"), "me", func(*Record) {})
	require.NoError(s.t, err)
	s.t.Cleanup(held.stopRenewing)
	return held, func(writes int) error {
		return cluster.Each(make([]int, writes), func(int, int) error {
			_, err := client.WithWriteCheck(held.Check).Create(ctx, newConfigMap("ns", "other", nil), cluster.Write{})
			return err
		})
	}
}

func TestTheLockOutlastsSlowWrites(t *testing.T) {
	for _, latency := range []time.Duration{0, 10 * time.Second, 20 * time.Second, 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			server := &slowServer{t: t, latency: latency}
			held, write := server.acquire()
			require.NoError(t, write(100))
			for range 100 {
				time.Sleep(time.Second)
				require.True(t, server.lock().HeldAt(time.Now()), "at a latency of %s", server.latency)
			}
			assert.LessOrEqual(t, time.Until(server.lock().Expires), max(minLease, 2*server.latency+2*renewEvery), "after a kill")
			require.NoError(t, held.Release(context.Background(), func(*Record) {}))
			assert.Empty(t, server.lock().Holder)
		})
	}
}

func TestWritesPauseWhileTheLockHasLapsed(t *testing.T) {
	lapse := func(t *testing.T, failures ...int) (*slowServer, func(int) error) {
		server := &slowServer{t: t}
		_, write := server.acquire()
		server.mu.Lock()
		server.failures = failures
		server.mu.Unlock()
		time.Sleep(minLease)
		require.False(t, server.lock().HeldAt(time.Now()))
		return server, write
	}
	synctest.Test(t, func(t *testing.T) {
		_, write := lapse(t, http.StatusTooManyRequests)
		assert.NoError(t, write(1), "it is still ours")
	})
	synctest.Test(t, func(t *testing.T) {
		server, write := lapse(t, http.StatusTooManyRequests)
		taken := New("ns", "app", "1")
		taken.Lock.ID = "other"
		configMap, err := taken.encode()
		require.NoError(t, err)
		server.mu.Lock()
		server.store(configMap)
		server.mu.Unlock()
		assert.ErrorIs(t, write(1), errLockTaken)
	})
	synctest.Test(t, func(t *testing.T) {
		_, write := lapse(t, slices.Repeat([]int{http.StatusServiceUnavailable}, 100)...)
		assert.ErrorIs(t, write(1), errLockLost)
	})
}

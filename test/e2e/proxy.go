package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Call is a request on its way through the proxy.
type Call struct {
	*http.Request
	// Payload is the request's body.
	Payload []byte
	// Write numbers the real writes from 1; it is 0 for reads and dry runs.
	Write int

	w        http.ResponseWriter
	server   http.Handler
	held     *httptest.ResponseRecorder
	answered bool
}

// Proxy runs commands through a proxy that shows each request to hook. Unless
// hook answers or drops it, the request then goes on as usual. Hooks run
// concurrently, and outside the test's goroutine.
//
//	flaky := e.Proxy(func(c *Call) {
//		if c.Write == 2 {
//			c.Act()
//			c.Drop()
//		}
//	})
func (e *Env) Proxy(hook func(*Call)) *Env {
	e.t.Helper()
	var writes atomic.Int64
	cluster, stop, err := e.Cluster.Proxy(e.t.TempDir(), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		payload, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client has gone
		}
		r.Body = io.NopCloser(bytes.NewReader(payload))
		c := &Call{Request: r, Payload: payload, w: w, server: server}
		if r.Method != http.MethodGet && !c.IsDryRun() && !strings.HasSuffix(r.URL.Path, "reviews") {
			c.Write = int(writes.Add(1))
		}
		hook(c)
		c.finish()
	})
	require.NoError(e.t, err)
	e.t.Cleanup(stop)
	return e.with(func(e *Env) { e.Cluster = cluster })
}

func (c *Call) finish() {
	switch {
	case c.answered:
	case c.held != nil:
		maps.Copy(c.w.Header(), c.held.Header())
		c.w.WriteHeader(c.held.Code)
		_, _ = c.held.Body.WriteTo(c.w)
	default:
		c.server.ServeHTTP(c.w, c.Request)
	}
}

// IsWatch tells whether the request opens a watch.
func (c *Call) IsWatch() bool { return c.URL.Query().Has("watch") }

// IsDryRun tells whether the request is a dry run. A delete says so in its body.
func (c *Call) IsDryRun() bool {
	return c.URL.Query().Has("dryRun") || c.Method == http.MethodDelete && bytes.Contains(c.Payload, []byte(`"dryRun"`))
}

// Act lets the server act now, and holds its response back until the hook
// returns. The hook may read or change that response. Not for watches.
func (c *Call) Act() *httptest.ResponseRecorder {
	c.held = httptest.NewRecorder()
	c.Header.Del("Accept-Encoding")
	c.server.ServeHTTP(c.held, c.WithContext(context.WithoutCancel(c.Context())))
	c.held.Header().Del("Content-Length")
	return c.held
}

// Answer answers with an error status and alternating header names and values.
func (c *Call) Answer(code int, headers ...string) {
	for i := 0; i < len(headers); i += 2 {
		c.w.Header().Set(headers[i], headers[i+1])
	}
	c.respond(code, injected(code))
}

// Expire answers that a list's continuation or a watch's resourceVersion is too old.
func (c *Call) Expire() {
	status := injected(http.StatusGone)
	status.Reason = metav1.StatusReasonExpired
	if c.IsWatch() {
		c.respond(http.StatusOK, map[string]any{"type": "ERROR", "object": status})
		return
	}
	c.respond(http.StatusGone, status)
}

func injected(code int) metav1.Status {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false).Status()
	status.APIVersion, status.Kind, status.Message = "v1", "Status", "injected fault: "+http.StatusText(code)
	return status
}

func (c *Call) respond(code int, body any) {
	c.answered = true
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(code)
	_ = json.NewEncoder(c.w).Encode(body)
}

// Drop closes the connection without an answer. It does not return.
func (c *Call) Drop() { panic(http.ErrAbortHandler) }

// BeforeWrite is a hook that calls action before the server sees the nth write.
func BeforeWrite(n int, action func()) func(*Call) {
	return func(c *Call) {
		if c.Write == n {
			action()
		}
	}
}

// KillAfterWrite runs deployer, lets exactly n writes reach the server, and kills
// it before it learns of the last. It returns false if the command succeeded
// with fewer writes.
func (e *Env) KillAfterWrite(n int, args ...string) bool {
	e.t.Helper()
	var acted atomic.Int64
	reached := make(chan struct{})
	p := e.Proxy(func(c *Call) {
		if c.Write == 0 {
			return
		}
		if c.Write <= n {
			c.Act()
			if acted.Add(1) == int64(n) {
				close(reached)
			}
		}
		if c.Write >= n {
			<-c.Context().Done()
			c.Drop()
		}
	}).Start(args...)
	select {
	case <-reached:
		p.Kill()
		return true
	case <-p.done:
		e.succeeded(p.Wait())
		return false
	}
}

package cluster

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/pkg/resources"
)

// These tests run on synctest's clock, so their retries and timeouts take no time.

var (
	widgets = schema.GroupVersionKind{Group: "a.io", Version: "v1", Kind: "Widget"}
	widget  = Ref{widgets, "ns", "w"}
)

const (
	widgetJSON   = `{"kind":"Widget","apiVersion":"a.io/v1","metadata":{"name":"w"}}`
	notFoundJSON = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"NotFound","code":404,`
)

// fakeServer serves discovery, with Widget at the given versions, and passes all else to handle.
type fakeServer struct {
	versions []string
	handle   http.HandlerFunc
}

func (s *fakeServer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	switch path := r.URL.Path; {
	case path == "/api":
		reply(w, 200, `{"versions":["v1"]}`)
	case path == "/api/v1":
		reply(w, 200, `{"groupVersion":"v1","resources":[{"name":"configmaps","kind":"ConfigMap"}]}`)
	case path == "/apis":
		var versions []string
		for _, v := range s.versions {
			versions = append(versions, `{"groupVersion":"a.io/`+v+`","version":"`+v+`"}`)
		}
		reply(w, 200, `{"groups":[{"name":"a.io","versions":[`+strings.Join(versions, ",")+`]}]}`)
	case strings.Count(path, "/") == 3:
		reply(w, 200, `{"groupVersion":"`+strings.TrimPrefix(path, "/apis/")+`","resources":[{"name":"widgets","kind":"Widget","namespaced":true}]}`)
	default:
		s.handle(w, r)
	}
	return w.Result(), r.Context().Err()
}

func reply(w http.ResponseWriter, code int, body string) {
	w.WriteHeader(code)
	_, _ = io.WriteString(w, body)
}

func connect(t *testing.T, config rest.Config, handle http.HandlerFunc) (*Client, *fakeServer) {
	t.Helper()
	server := &fakeServer{[]string{"v1"}, handle}
	config.Host, config.Transport = "http://127.0.0.1", server
	client, err := New(&config)
	require.NoError(t, err)
	_, err = client.Kinds(t.Context())
	require.NoError(t, err)
	return client, server
}

func newWidget() *resources.Object {
	o := resources.New(map[string]any{})
	o.SetGroupVersionKind(widgets)
	o.SetNamespace(widget.Namespace)
	o.SetName(widget.Name)
	return o
}

func TestOnlyTheServersOwnAnswerSaysThatAnObjectIsAbsent(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"a proxy's 404": http.NotFound,
		"a 404 in JSON": func(w http.ResponseWriter, _ *http.Request) { reply(w, 404, `{"error":"no route"}`) },
		"a 404 for the path": func(w http.ResponseWriter, _ *http.Request) {
			reply(w, 404, notFoundJSON+`"message":"the server could not find the requested resource"}`)
		},
		"a cut body":    func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, widgetJSON[:20]) },
		"an empty body": func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, "") },
		"other JSON":    func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, `{"login":"required"}`) },
		"null":          func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, `null`) },
	} {
		synctest.Test(t, func(t *testing.T) {
			client, _ := connect(t, rest.Config{}, handle)
			_, getErr := client.Get(t.Context(), widget)
			_, listErr := client.List(t.Context(), Query{Kind: widgets})
			_, deleteErr := client.Delete(t.Context(), newWidget())
			for _, err := range []error{getErr, listErr, deleteErr} {
				require.ErrorIs(t, err, errBadAnswer, name)
				assert.False(t, IsGone(err) || IsRefusal(err), name)
			}
		})
	}

	client, _ := connect(t, rest.Config{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			reply(w, 404, notFoundJSON+`"message":"admission webhook \"x\" denied the request: backup not found"}`)
			return
		}
		reply(w, 404, notFoundJSON+`"details":{"name":"w"}}`)
	})
	o, err := client.Get(t.Context(), widget)
	require.NoError(t, err)
	assert.Nil(t, o)
	_, err = client.Delete(t.Context(), newWidget())
	assert.ErrorContains(t, err, "denied the request")
}

func TestDiscoveryExplainsA404(t *testing.T) {
	var deleted string
	client, server := connect(t, rest.Config{}, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/v2/") {
			http.NotFound(w, r)
			return
		}
		deleted = r.URL.Path
		reply(w, 200, `{"kind":"Status","status":"Success"}`)
	})
	server.versions = []string{"v2"}
	_, err := client.Get(t.Context(), widget)
	require.ErrorIs(t, err, ErrUnknownKind)
	assert.False(t, IsGone(err), "the object lives on at another version")
	_, err = client.Delete(t.Context(), newWidget())
	require.NoError(t, err)
	assert.Equal(t, "/apis/a.io/v2/namespaces/ns/widgets/w", deleted)

	server.versions = nil
	o, err := client.Get(t.Context(), widget)
	require.NoError(t, err)
	assert.Nil(t, o, "it went with its CRD")
	list, err := client.List(t.Context(), Query{Kind: widgets})
	require.NoError(t, err)
	assert.Empty(t, list.Items)
}

func TestSelectorsHoldWhereTheServerIgnoresThem(t *testing.T) {
	item := func(name, namespace, app string) string {
		return `{"kind":"Widget","apiVersion":"a.io/v1","metadata":{"name":"` + name + `","namespace":"` + namespace + `","labels":{"app":"` + app + `"}}}`
	}
	items := []string{item("theirs", "ns", "2"), item("elsewhere", "other", "1"), item("ours", "ns", "1")}
	client, _ := connect(t, rest.Config{}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			reply(w, 200, `{"type":"ADDED","object":`+strings.Join(items, `}{"type":"ADDED","object":`)+`}`)
			return
		}
		reply(w, 200, `{"items":[`+strings.Join(items, ",")+`]}`)
	})
	query := Query{Kind: widgets, Namespace: "ns", Labels: "app=1"}
	list, err := client.List(t.Context(), query)
	require.NoError(t, err)
	require.Len(t, list.Items, 1)
	assert.Equal(t, "ours", list.Items[0].GetName())

	events, err := client.Watch(t.Context(), query, "1")
	require.NoError(t, err)
	defer events.Stop()
	assert.Equal(t, &list.Items[0].Unstructured, (<-events.ResultChan()).Object)
}

func TestNoRequestOutlivesItsTimeout(t *testing.T) {
	stall := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	retryAfter := func(seconds string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", seconds)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	for _, c := range []struct {
		handle   http.HandlerFunc
		timeout  time.Duration
		attempts int
		want     string
	}{
		{stall, 0, 2, "no answer within 1m15s"},
		{stall, time.Second, 2, "no answer within 1s"},
		{retryAfter("16"), 0, 10, "too many requests"},
		{retryAfter("3600"), 0, 1, "too many requests"},
		{retryAfter("0"), 0, 8, "too many requests"},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			client, _ := connect(t, rest.Config{Timeout: c.timeout}, func(w http.ResponseWriter, r *http.Request) {
				attempts++
				c.handle(w, r)
			})
			_, err := client.Get(t.Context(), widget)
			require.ErrorContains(t, err, c.want)
			assert.Equal(t, c.attempts, attempts, c.want)
		})
	}
}

func TestAWriteIsCheckedAfterTheWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := connect(t, rest.Config{}, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, http.MethodGet, r.Method)
			time.Sleep(30 * time.Second)
			reply(w, 200, widgetJSON)
		})
		var slow sync.WaitGroup
		defer slow.Wait()
		for range Concurrency {
			slow.Go(func() { _, _ = client.Get(t.Context(), widget) })
		}
		synctest.Wait()
		lapsed, started := errors.New("lapsed"), time.Now()
		_, err := client.WithWriteCheck(func() error {
			if time.Since(started) > 0 {
				return lapsed
			}
			return nil
		}).Update(t.Context(), newWidget(), Write{})
		assert.Same(t, lapsed, err)
	})
}

func TestARotatedTokenFileIsReadAgain(t *testing.T) {
	file, token := filepath.Join(t.TempDir(), "token"), "old"
	require.NoError(t, os.WriteFile(file, []byte(token), 0o600))
	client, _ := connect(t, rest.Config{BearerToken: token, BearerTokenFile: file}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply(w, 200, widgetJSON)
	})
	token = "new"
	require.NoError(t, os.WriteFile(file, []byte(token), 0o600))
	_, err := client.Get(t.Context(), widget)
	assert.NoError(t, err)
}

func TestEveryCharacterSurvivesBeingReadAsYAML(t *testing.T) {
	var text []rune
	for r := range rune(0x10100) {
		if r < 0xd800 || r > 0xdfff {
			text = append(text, r, ' ')
		}
	}
	sent := map[string]string{"<<": string(text), "\u0085": "<&>"}
	body, err := encode(sent)
	require.NoError(t, err)
	assert.Contains(t, string(body), "<&>")
	var read map[string]string
	require.NoError(t, yaml.Unmarshal(body, &read))
	assert.Equal(t, sent, read)
}

func TestALogIsOpenedAgainAfterRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		client, _ := connect(t, rest.Config{}, func(w http.ResponseWriter, _ *http.Request) {
			if time.Since(started) < 9*time.Second {
				w.Header().Set("Retry-After", "9")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			reply(w, 200, "a line")
		})
		stream, err := client.Logs(t.Context(), "ns", "p", nil)
		require.NoError(t, err)
		text, err := io.ReadAll(stream)
		require.NoError(t, err)
		assert.Equal(t, "a line", string(text))
		assert.NoError(t, stream.Close())
	})
}

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// widgetAPI is an aggregated API that holds at most one Widget.
type widgetAPI struct {
	version, namespace string

	mu     sync.Mutex
	widget *unstructured.Unstructured
}

func (api *widgetAPI) stored() *unstructured.Unstructured {
	api.mu.Lock()
	defer api.mu.Unlock()
	return api.widget
}

func (api *widgetAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api.mu.Lock()
	defer api.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	code, body := api.answer(r)
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func (api *widgetAPI) answer(r *http.Request) (code int, body any) {
	path := r.URL.Path
	// The controller that empties other tests' Namespaces must not find the Widget.
	visible := api.widget != nil && (strings.Contains(path, "/"+api.namespace+"/") || !strings.Contains(path, "/namespaces/"))
	switch {
	case path == "/apis/"+api.version:
		return http.StatusOK, metav1.APIResourceList{GroupVersion: api.version, APIResources: []metav1.APIResource{
			{Name: "widgets", SingularName: "widget", Kind: "Widget", Namespaced: true, Verbs: strings.Fields("get list create update patch delete")},
		}}
	case !strings.Contains(path, "/widgets") || r.URL.Query().Has("watch"):
	case r.Method == http.MethodGet && strings.HasSuffix(path, "/widgets"):
		items := []any{}
		if visible {
			items = append(items, api.widget)
		}
		return http.StatusOK, map[string]any{"apiVersion": api.version, "kind": "WidgetList", "metadata": map[string]any{"resourceVersion": "1"}, "items": items}
	case r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch:
		widget := &unstructured.Unstructured{}
		_ = widget.UnmarshalJSON(must(io.ReadAll(r.Body)))
		widget.SetUID("1")
		widget.SetResourceVersion("1")
		if !r.URL.Query().Has("dryRun") {
			api.widget = widget
		}
		return http.StatusOK, widget
	case visible:
		widget := api.widget
		if r.Method == http.MethodDelete {
			api.widget = nil
		}
		return http.StatusOK, widget
	}
	return http.StatusNotFound, metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusNotFound,
		Reason: metav1.StatusReasonNotFound, Details: &metav1.StatusDetails{Name: "a", Kind: "widgets"},
	}
}

func TestAnAppInstallsRepairsAndRemovesItsOwnAPIService(t *testing.T) {
	// While the API is down, every other test's discovery would see that.
	e := NewAlone(t)
	api := &widgetAPI{version: e.Group + "/v1", namespace: e.NS}
	server := newOwnServer(e, api)
	apiService := Object("apiregistration.k8s.io/v1", "APIService", "v1.$GROUP").
		With("spec: {group: $GROUP, version: v1, groupPriorityMinimum: 100, versionPriority: 10}").With("spec: %s", server.clientConfig)
	app := func(size int) Manifest {
		return Custom("Widget", "a").With("spec: {size: %d}", size) + apiService + server.running("server:good")
	}
	e.Deploy(app(1))
	assert.Equal(t, map[string]any{"size": int64(1)}, api.stored().Object["spec"])

	e.SetImage("deployer", "deployment/server", "server", "server:bad")
	// The API server may take long to notice the repair. This Retry-After uses up the client's own retries at once.
	var late atomic.Bool
	e.Proxy(func(c *Call) {
		if c.Method != http.MethodGet && !c.IsDryRun() && strings.Contains(c.URL.Path, "/widgets") && !late.Swap(true) {
			c.Answer(http.StatusServiceUnavailable, "Retry-After", "3600")
		}
	}).Deploy(app(2))
	assert.True(t, late.Load())
	assert.Equal(t, map[string]any{"size": int64(2)}, api.stored().Object["spec"])

	e.Delete()
	assert.Nil(t, api.stored())
	assert.False(t, e.Exists("apiservice/v1.$GROUP"))
}

func TestAnOutageOfAnotherAppsAPIIsNotWaitedFor(t *testing.T) {
	e := NewClientSide(t)
	e.WithApp("other").Deploy(CRD("Widget"))
	// The Widget cannot be verified, since its Namespace is new. Its write would succeed if it were repeated.
	var refused atomic.Bool
	failed := e.Proxy(func(c *Call) {
		if c.Method == http.MethodPost && !c.IsDryRun() && strings.Contains(c.URL.Path, "/widgets") && !refused.Swap(true) {
			c.Answer(http.StatusServiceUnavailable, "Retry-After", "3600")
		}
	}).DeployFails(Namespace("$NS-new") + Custom("Widget", "a").In("$NS-new"))
	assert.Contains(t, failed.Stderr, "ServiceUnavailable")
}

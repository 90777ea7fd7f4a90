package diff_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/connection"
)

var deployments = schema.GroupResource{Group: "apps", Resource: "deployments"}

var discovery = map[string]string{
	"/api":          `{"versions": ["v1"]}`,
	"/api/v1":       `{"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
	"/apis":         `{"groups": [{"name": "apps", "versions": [{"groupVersion": "apps/v1", "version": "v1"}]}]}`,
	"/apis/apps/v1": `{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
	"/openapi/v3":   `{"paths": {}}`,
}

// server is an API server for one Deployment, with Kubernetes' own field manager. It defaults the
// replicas, refuses negative ones and a new selector, and treats every list as atomic.
type server struct {
	conn   *connection.Connection
	client *cluster.Client
	fields *managedfields.FieldManager

	mu              sync.Mutex
	stored          *unstructured.Unstructured
	writes, dryRuns int
	// refuse, if set, answers every dry run.
	refuse error
}

func newServer(t *testing.T) *server {
	s := &server{fields: managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), manifest.Deployment.WithVersion("v1"))}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	var err error
	s.conn, err = connection.New(&rest.Config{Host: listener.URL})
	require.NoError(t, err)
	s.client = (*cluster.Client)(s.conn)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if document, found := discovery[r.URL.Path]; found {
		_, _ = io.WriteString(w, document)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	result, err := s.answer(r)
	if err == nil {
		_ = json.NewEncoder(w).Encode(result)
		return
	}
	status := apierrors.NewBadRequest(err.Error()).Status()
	if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = known.Status()
	}
	status.APIVersion, status.Kind = "v1", "Status"
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func (s *server) answer(r *http.Request) (*unstructured.Unstructured, error) {
	applies, dryRun := r.Header.Get("Content-Type") == string(types.ApplyPatchType), r.URL.Query().Has("dryRun")
	live := s.stored
	switch {
	case r.Method == http.MethodPost:
		live = nil
	case live == nil && !applies:
		return nil, apierrors.NewNotFound(deployments, path.Base(r.URL.Path))
	case r.Method == http.MethodGet:
		return live, nil
	}
	if dryRun {
		if s.dryRuns++; s.refuse != nil {
			return nil, s.refuse
		}
	}
	result, err := s.merge(r, live, applies)
	if err != nil {
		return nil, err
	}
	if err := admit(result, live); err != nil {
		return nil, err
	}
	if r.Method == http.MethodPost && s.stored != nil {
		return nil, apierrors.NewAlreadyExists(deployments, result.GetName())
	}
	if dryRun {
		return result, nil
	}
	s.writes++
	if result.SetResourceVersion(strconv.Itoa(1 + s.writes)); live == nil {
		result.SetUID(types.UID("uid-" + result.GetResourceVersion()))
	}
	s.stored = result
	return result, nil
}

// merge returns what a write makes of the live object, which is nil for a new one.
func (s *server) merge(r *http.Request, live *unstructured.Unstructured, applies bool) (*unstructured.Unstructured, error) {
	before := &unstructured.Unstructured{}
	if before.SetGroupVersionKind(manifest.Deployment.WithVersion("v1")); live != nil {
		before = live.DeepCopy()
	}
	body, err := io.ReadAll(r.Body)
	switch types.PatchType(r.Header.Get("Content-Type")) {
	case types.JSONPatchType:
		body, err = must(jsonpatch.DecodePatch(body)).Apply(must(before.MarshalJSON()))
	case types.MergePatchType:
		body, err = jsonpatch.MergePatch(must(before.MarshalJSON()), body)
	}
	sent := &unstructured.Unstructured{}
	if err := errors.Join(err, sent.UnmarshalJSON(body)); err != nil {
		return nil, err
	}
	if version := sent.GetResourceVersion(); live != nil && version != "" && version != live.GetResourceVersion() {
		return nil, apierrors.NewConflict(deployments, live.GetName(), errors.New("the object has been modified"))
	}
	var result runtime.Object
	if manager := r.URL.Query().Get("fieldManager"); applies {
		result, err = s.fields.Apply(before, sent, manager, r.URL.Query().Get("force") == "true")
	} else {
		result, err = s.fields.Update(before, sent, manager)
	}
	merged, _ := result.(*unstructured.Unstructured)
	return merged, err
}

func admit(o, live *unstructured.Unstructured) error {
	invalid := func(name, why string) error {
		return apierrors.NewInvalid(manifest.Deployment, o.GetName(), field.ErrorList{field.Invalid(field.NewPath("spec", name), "", why)})
	}
	spec := manifest.EnsureMap(o.Object, "spec")
	if spec["replicas"] == nil {
		spec["replicas"] = int64(1)
	}
	switch {
	case spec["replicas"].(int64) < 0:
		return invalid("replicas", "must be greater than or equal to 0")
	case live != nil && !reflect.DeepEqual(spec["selector"], manifest.Map(live.Object, "spec")["selector"]):
		return invalid("selector", "field is immutable")
	}
	return nil
}

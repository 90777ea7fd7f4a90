package clusterapply_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

var discovery = map[string]string{
	"/api":           `{"versions": ["v1"]}`,
	"/api/v1":        `{"groupVersion": "v1", "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
	"/apis":          `{"groups": [{"name": "batch", "versions": [{"groupVersion": "batch/v1", "version": "v1"}]}]}`,
	"/apis/batch/v1": `{"groupVersion": "batch/v1", "resources": [{"name": "jobs", "kind": "Job", "namespaced": true}]}`,
}

// server is an API server that knows objects by name alone. It forbids watches, so waits poll.
// An object's name says what becomes of it:
//
//	denied   is refused
//	guarded  meets a webhook that is down, once
//	failing  is a Job that fails
//	slow     is a Job that has finished when it is next read
//	stuck    is a Job that never finishes
//	vanished is a Job that is deleted before it finishes
//
// Any other Job finishes at once.
type server struct {
	conn    *connection.Connection
	factory *diff.Factory

	mu      sync.Mutex
	objects map[string]*resources.Object
	version int
	// log has the writes, as in "POST web", and the end of the slow Job.
	log        []string
	webhookMet bool
}

func newServer(t *testing.T) *server {
	s := &server{objects: map[string]*resources.Object{}}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	var err error
	s.conn, err = connection.New(&rest.Config{Host: listener.URL})
	require.NoError(t, err)
	s.factory = diff.NewFactory(s.conn, diff.Options{Lenient: true, LabelKey: "owner", LabelValue: "shop"})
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
	result, err := s.answer(r, must(io.ReadAll(r.Body)))
	if err == nil {
		_ = json.NewEncoder(w).Encode(result.Object)
		return
	}
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status)
}

func (s *server) answer(r *http.Request, body []byte) (*resources.Object, *apierrors.StatusError) {
	name, sent := path.Base(r.URL.Path), resources.New(nil)
	live := s.objects[name]
	switch {
	case r.Method == http.MethodPost:
		_ = sent.UnmarshalJSON(body)
		return s.create(sent, r.URL.Query().Has("dryRun"))
	case name == "jobs" || name == "configmaps":
		return nil, apierrors.NewForbidden(schema.GroupResource{Resource: name}, "", errors.New(`User "test" cannot watch resource`))
	case live == nil || name == "vanished":
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "objects"}, name)
	case r.Method == http.MethodGet:
		if name == "slow" && live.Object["status"] == nil {
			s.log = append(s.log, "slow has finished")
			s.store(finished(live, "Complete"))
		}
		return live, nil
	case r.Method == http.MethodDelete:
		var options metav1.DeleteOptions
		_ = json.Unmarshal(body, &options)
		if p := options.Preconditions; p != nil && p.ResourceVersion != nil && *p.ResourceVersion != live.GetResourceVersion() {
			return nil, modified(name)
		}
		s.log = append(s.log, "DELETE "+name)
		delete(s.objects, name)
		return resources.New(map[string]any{"apiVersion": "v1", "kind": "Status", "status": "Success"}), nil
	case r.Method == http.MethodPatch:
		body = must(jsonpatch.MergePatch(must(live.MarshalJSON()), body))
	}
	if _ = sent.UnmarshalJSON(body); sent.GetResourceVersion() != live.GetResourceVersion() {
		return nil, modified(name)
	}
	if !r.URL.Query().Has("dryRun") {
		s.log = append(s.log, r.Method+" "+name)
		s.store(sent)
	}
	return sent, nil
}

func (s *server) create(o *resources.Object, dryRun bool) (*resources.Object, *apierrors.StatusError) {
	switch name := o.GetName(); {
	case s.objects[name] != nil:
		return nil, apierrors.NewAlreadyExists(schema.GroupResource{Resource: "objects"}, name)
	case dryRun:
		return o, nil
	case name == "denied":
		return nil, apierrors.NewBadRequest(`admission webhook "policy" denied the request`)
	case name == "guarded" && !s.webhookMet:
		s.webhookMet = true
		return nil, apierrors.NewInternalError(errors.New(`failed calling webhook "policy"`))
	case name == "failing":
		finished(o, "Failed")
	case o.GetKind() == "Job" && name != "slow" && name != "stuck" && name != "vanished":
		finished(o, "Complete")
	}
	s.log = append(s.log, "POST "+o.GetName())
	return s.store(o), nil
}

func (s *server) store(o *resources.Object) *resources.Object {
	s.version++
	if o.SetResourceVersion(strconv.Itoa(s.version)); o.GetUID() == "" {
		o.SetUID(types.UID("uid-" + o.GetResourceVersion()))
	}
	s.objects[o.GetName()] = o
	return o
}

func modified(name string) *apierrors.StatusError {
	return apierrors.NewConflict(schema.GroupResource{Resource: "objects"}, name, errors.New("the object has been modified"))
}

func finished(job *resources.Object, how string) *resources.Object {
	job.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": how, "status": "True", "reason": "Done"}}}
	return job
}

// object returns one of the app's objects from text such as "Job/migrate", with the key and value of an annotation, if any.
func object(kindAndName string, annotation ...string) *resources.Object {
	kind, name, _ := strings.Cut(kindAndName, "/")
	version := map[string]string{"Job": "batch/v1", "ConfigMap": "v1"}[kind]
	const text = "{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: shop, labels: {owner: shop}}}"
	o := must(resources.Parse("app.yml", fmt.Appendf(nil, text, version, kind, name)))[0]
	if len(annotation) > 0 {
		o.SetAnnotations(map[string]string{annotation[0]: annotation[1]})
	}
	return o
}

// creating returns the step that creates an object and waits for it.
func (s *server) creating(t *testing.T, kindAndName string, annotation ...string) *clusterapply.Step {
	t.Helper()
	change, err := s.factory.Plan(t.Context(), diff.Input{Desired: object(kindAndName, annotation...)})
	require.NoError(t, err)
	return &clusterapply.Step{Change: change, Wait: clusterapply.Reconcile}
}

// pruning stores the ConfigMap "old", and returns the step that prunes it.
func (s *server) pruning(annotation ...string) *clusterapply.Step {
	live := s.store(object("ConfigMap/old", annotation...)).Clone()
	return &clusterapply.Step{Change: s.factory.Delete(live, false), Wait: clusterapply.Deletion, Prune: true}
}

// inStages makes each step wait for those before it.
func inStages(steps ...*clusterapply.Step) []*clusterapply.Step {
	for i, step := range steps {
		step.Stage = i
	}
	return steps
}

func (s *server) apply(t *testing.T, options clusterapply.Options, steps []*clusterapply.Step, dependencies ...clusterapply.Dependency) error {
	t.Helper()
	graph, err := clusterapply.Order(steps, nil, dependencies...)
	require.NoError(t, err)
	_, err = graph.Apply(t.Context(), s.conn, options)
	return err
}

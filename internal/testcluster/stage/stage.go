// Package stage lets a test play the kubelet, which the test cluster lacks: it
// sets the states of pods that no node runs, and serves their logs.
package stage

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/testcluster"
	"github.com/deployer/deployer/pkg/resources"
)

// PodSpec is the start of a pod's spec in flow style. No scheduler takes such a pod.
const PodSpec = "schedulerName: nobody, containers: [{name: web, image: web}, {name: side, image: side}]"

// How long and how often tests look for what a controller does.
const (
	Patience = 30 * time.Second
	Tick     = 20 * time.Millisecond
)

// Stage is a namespace of a test's own.
type Stage struct {
	// Client may do anything.
	Client    *cluster.Client
	Namespace string
	// Logs answers requests for logs. Set it before the first one.
	Logs func(w http.ResponseWriter, r *http.Request, pod string)

	t     *testing.T
	admin *testcluster.Cluster
}

// New makes a stage, or skips the test where there is no cluster.
func New(t *testing.T) *Stage {
	admin := testcluster.Get(t)
	s := &Stage{t: t, admin: admin, Namespace: admin.Namespace(t)}
	s.Logs = func(w http.ResponseWriter, r *http.Request, _ string) { http.NotFound(w, r) }
	s.Client = s.connect(admin, func(*http.Request) {})
	return s
}

// Observed returns a client that tells of each of its requests.
func (s *Stage) Observed(observe func(*http.Request)) *cluster.Client {
	return s.connect(s.admin, observe)
}

// User returns the client of a user who holds just these RBAC rules in the namespace.
func (s *Stage) User(rules string) *cluster.Client {
	role := s.Create("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {generateName: user-}, rules: [%s, %s]}",
		rules, "{apiGroups: [''], resources: [limitranges], verbs: [list]}").GetName()
	s.Create("{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s}, roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: User, name: %[1]s}]}", role)
	user, err := s.admin.As(s.t.TempDir(), testcluster.User{Name: role})
	require.NoError(s.t, err)
	client := s.connect(user, func(*http.Request) {})
	require.Eventually(s.t, func() bool {
		_, err := client.List(s.t.Context(), cluster.Query{Kind: schema.GroupVersionKind{Version: "v1", Kind: "LimitRange"}, Namespace: s.Namespace})
		return err == nil
	}, Patience, Tick, "the authorizer never learnt of the role")
	return client
}

func (s *Stage) connect(c *testcluster.Cluster, observe func(*http.Request)) *cluster.Client {
	proxied, stop, err := c.Proxy(s.t.TempDir(), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		observe(r)
		if pod, isLog := strings.CutSuffix(r.URL.Path, "/log"); isLog {
			s.Logs(w, r, path.Base(pod))
		} else {
			server.ServeHTTP(w, r)
		}
	})
	require.NoError(s.t, err)
	s.t.Cleanup(stop)
	client, err := cluster.New(proxied.Config)
	require.NoError(s.t, err)
	return client
}

// Parse reads one object, which may be incomplete.
func Parse(t *testing.T, text string) *resources.Object {
	t.Helper()
	o := resources.New(nil)
	require.NoError(t, yaml.Unmarshal([]byte(text), &o.Unstructured))
	return o
}

// Create makes an object in the namespace.
func (s *Stage) Create(format string, args ...any) *resources.Object {
	s.t.Helper()
	o := Parse(s.t, fmt.Sprintf(format, args...))
	o.SetNamespace(s.Namespace)
	created, err := s.Client.Create(s.t.Context(), o, cluster.Write{})
	require.NoError(s.t, err)
	if created.GetNamespace() == "" {
		s.t.Cleanup(func() {
			_, err := s.Client.Delete(context.Background(), created)
			require.NoError(s.t, err)
		})
	}
	return created
}

// Deployment makes a Deployment whose pods have these annotations and wait for SetStatus.
func (s *Stage) Deployment(name string, replicas int, annotations string) *resources.Object {
	return s.Create(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
template: {metadata: {labels: {app: %[1]s}, annotations: {%[3]s}}, spec: {%s}}}}`, name, replicas, annotations, PodSpec)
}

// Pods waits until a label selector finds this many pods.
func (s *Stage) Pods(selector string, count int) []*resources.Object {
	s.t.Helper()
	var list cluster.List
	require.Eventually(s.t, func() bool {
		list, _ = s.Client.List(s.t.Context(), cluster.Query{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: s.Namespace, Labels: selector})
		return len(list.Items) == count
	}, Patience, Tick)
	return list.Items
}

// Patch merges YAML into an object, or into its subresource.
func (s *Stage) Patch(o *resources.Object, patch string, subresource ...string) {
	s.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(s.t, err)
	client, err := dynamic.NewForConfig(s.admin.Config)
	require.NoError(s.t, err)
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	_, err = client.Resource(resource).Namespace(o.GetNamespace()).
		Patch(s.t.Context(), o.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: "stage"}, subresource...)
	require.NoError(s.t, err)
}

// SetStatus merges fields in flow style into an object's status.
func (s *Stage) SetStatus(o *resources.Object, status string) {
	s.t.Helper()
	s.Patch(o, "{status: {"+status+"}}", "status")
}

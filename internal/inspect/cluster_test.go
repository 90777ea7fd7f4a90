package inspect

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/testcluster/stage"
	"github.com/deployer/deployer/pkg/resources"
)

func kindsOf(objects []*resources.Object) []string {
	var kinds []string
	for _, o := range objects {
		kinds = append(kinds, o.GetKind())
	}
	return kinds
}

func ownedBy(o *resources.Object) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", o.GetAPIVersion(), o.GetKind(), o.GetName(), o.GetUID())
}

func customResource(t *testing.T, s *stage.Stage) *resources.Object {
	group := s.Namespace + ".example.com"
	s.Create(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s},
spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group)
	widget := stage.Parse(t, fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: w, namespace: %s}}", group, s.Namespace))
	var created *resources.Object
	require.Eventually(t, func() bool {
		_, _ = s.Client.Rediscover(t.Context())
		created, _ = s.Client.Create(t.Context(), widget, cluster.Write{})
		return created != nil
	}, stage.Patience, 10*stage.Tick)
	return created
}

func TestDescendantsListsEachKindOnce(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	roots := []*resources.Object{s.Deployment("a", 1, ""), s.Deployment("b", 1, ""), s.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")}
	s.Deployment("other", 1, "")
	s.Pods("", 3)
	var mu sync.Mutex
	var listed []string
	client := s.Observed(func(r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if strings.Contains(r.URL.Path, s.Namespace) {
			listed = append(listed, path.Base(r.URL.Path))
		}
	})

	found, err := Descendants(t.Context(), client, roots)
	require.NoError(t, err)
	assert.Equal(t, []string{"ReplicaSet", "ReplicaSet", "Pod", "Pod"}, kindsOf(found))
	assert.Equal(t, []string{"replicasets", "pods"}, listed)

	found, err = Descendants(t.Context(), s.User("{apiGroups: [apps], resources: [replicasets], verbs: [list]}"), roots)
	require.NoError(t, err)
	assert.Equal(t, []string{"ReplicaSet", "ReplicaSet"}, kindsOf(found), "forbidden pods are skipped")
}

func TestCustomResource(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	widget := customResource(t, s)
	awaitFinding(t, s, widget, "NoStatus", "operator")

	s.Create("{apiVersion: v1, kind: Secret, metadata: {name: s, %s}, stringData: {password: hunter2}}", ownedBy(widget))
	s.Patch(s.Deployment("web", 1, ""), "{metadata: {"+ownedBy(widget)+"}}")
	pod := s.Pods("", 1)[0]
	found, err := Descendants(t.Context(), s.Client, []*resources.Object{widget})
	require.NoError(t, err)
	require.Equal(t, []string{"Deployment", "Secret", "ReplicaSet", "Pod"}, kindsOf(found))
	assert.NotContains(t, found[1].Object, "data")

	s.SetStatus(widget, "conditions: [{type: Ready, status: 'False', reason: Waiting, message: for web}]")
	s.SetStatus(pod, "containerStatuses: [{name: web, state: {waiting: {reason: ErrImagePull, message: no such image}}}]")
	awaitFinding(t, s, widget, "Waiting", "for web")
	assert.Equal(t, pod.String(), awaitFinding(t, s, widget, "ImagePullBackOff", "no such image").Object)
}

func TestOwners(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	pod := stage.Parse(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: %s, labels: {a: b}}, spec: {%s}}", s.Namespace, stage.PodSpec))
	for _, manager := range []string{"two", "one"} {
		_, err := s.Client.Apply(t.Context(), pod, cluster.Write{Manager: manager})
		require.NoError(t, err)
	}
	s.Patch(pod, "{metadata: {labels: {c: d}}}")
	s.SetStatus(pod, "message: hello")

	owners, err := Owners(s.Pods("", 1)[0])
	require.NoError(t, err)
	assert.Subset(t, owners, []Ownership{
		{`.spec.containers[name="web"].image`, []string{"one", "two"}},
		{".metadata.labels.c", []string{"stage (update)"}},
		{".status.message", []string{"stage (update, status)"}},
	})
	assert.NotContains(t, owners, Ownership{`.spec.containers[name="web"]`, []string{"one", "two"}})
	assert.True(t, slices.IsSortedFunc(owners, func(a, b Ownership) int { return strings.Compare(a.Field, b.Field) }))
}

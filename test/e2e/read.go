package e2e

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Get returns an object, which must exist.
func (e *Env) Get(ref string) *unstructured.Unstructured {
	e.t.Helper()
	client, name := e.locate(ref)
	object, err := client.Get(e.t.Context(), name, metav1.GetOptions{})
	require.NoError(e.t, err)
	return object
}

// Exists tells whether an object exists, if only while it is being deleted.
func (e *Env) Exists(ref string) bool {
	e.t.Helper()
	return e.Find(ref) != nil
}

// Find returns an object, or nil.
func (e *Env) Find(ref string) *unstructured.Unstructured {
	e.t.Helper()
	r := e.parse(ref)
	mapping := e.mapping(r.resource)
	if mapping == nil {
		return nil // its CRD has gone, or not come yet
	}
	object, err := e.resource(mapping, r.namespace).Get(e.t.Context(), r.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(e.t, err)
	return object
}

// List returns the objects of a [NAMESPACE/]TYPE that match all label selectors,
// without the ConfigMap that Kubernetes puts into every namespace.
func (e *Env) List(kind string, selectors ...string) []unstructured.Unstructured {
	e.t.Helper()
	client, _ := e.locate(kind + "/")
	list, err := client.List(e.t.Context(), metav1.ListOptions{
		LabelSelector: e.Expand(strings.Join(selectors, ",")),
		FieldSelector: "metadata.name!=kube-root-ca.crt",
	})
	require.NoError(e.t, err)
	return list.Items
}

// Names returns the names of what List returns, in order.
func (e *Env) Names(kind string, selectors ...string) []string {
	e.t.Helper()
	var names []string
	for _, object := range e.List(kind, selectors...) {
		names = append(names, object.GetName())
	}
	return names
}

// Field returns what `kubectl get -o jsonpath={PATH}` prints, which is nothing
// for a missing field: e.Field("deployment/web", ".spec.replicas") is "1".
func (e *Env) Field(ref, path string) string {
	e.t.Helper()
	text, err := e.field(e.Get(ref), path)
	require.NoError(e.t, err)
	return text
}

// AwaitField waits until an object exists and Field returns a value. Until its
// controller has written, a path may lead into a list that is still null or empty.
func (e *Env) AwaitField(ref, path, value string) {
	e.t.Helper()
	e.Eventually(ref+" to have "+path+" = "+value, func() bool {
		object := e.Find(ref)
		if object == nil {
			return false
		}
		text, err := e.field(object, path)
		return err == nil && text == value
	})
}

func (e *Env) field(object *unstructured.Unstructured, path string) (string, error) {
	e.t.Helper()
	query := jsonpath.New(path).AllowMissingKeys(true)
	require.NoError(e.t, query.Parse("{"+path+"}"))
	var text strings.Builder
	err := query.Execute(&text, object.Object)
	return text.String(), err
}

// UID returns an object's UID, which changes when it is replaced.
func (e *Env) UID(ref string) string {
	e.t.Helper()
	return string(e.Get(ref).GetUID())
}

// ResourceVersion returns an object's resourceVersion, which changes with its content.
func (e *Env) ResourceVersion(ref string) string {
	e.t.Helper()
	return e.Get(ref).GetResourceVersion()
}

// Managers returns the sorted managers of a field and of all below it. The path
// is written as in a conflict: `.spec.template.spec.containers[name="web"].image`.
func (e *Env) Managers(ref, path string) []string {
	e.t.Helper()
	var managers []string
	for _, entry := range e.Get(ref).GetManagedFields() {
		var fields fieldpath.Set
		require.NoError(e.t, fields.FromJSON(entry.FieldsV1.GetRawReader()))
		fields.Iterate(func(field fieldpath.Path) {
			for length := range len(field) + 1 {
				if field[:length].String() == path {
					managers = append(managers, entry.Manager)
				}
			}
		})
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

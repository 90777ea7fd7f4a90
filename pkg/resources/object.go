// Package resources loads Kubernetes manifests and gives each object an
// identity and the place in the input that it came from.
package resources

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/manifest/escape"
)

// Object is a Kubernetes object, read from a manifest or from the cluster.
type Object struct {
	unstructured.Unstructured

	// Source is zero for an object that did not come from a file.
	Source Source
}

// New wraps JSON-compatible content without copying it.
func New(content map[string]any) *Object {
	return &Object{Unstructured: unstructured.Unstructured{Object: content}}
}

// Clone returns a deep copy.
func (o *Object) Clone() *Object {
	return &Object{Unstructured: unstructured.Unstructured{Object: runtime.DeepCopyJSON(o.Object)}, Source: o.Source}
}

// Key returns the object's identity.
func (o *Object) Key() Key {
	gvk := o.GroupVersionKind()
	// Plans ask for keys all the time, and the getters would each walk from the root.
	metadata, _ := o.Object["metadata"].(map[string]any)
	namespace, _ := metadata["namespace"].(string)
	name, _ := metadata["name"].(string)
	return Key{Namespace: namespace, Group: gvk.Group, Kind: gvk.Kind, Name: name}
}

// String describes the object on one line, as in "deployment/web (apps/v1) namespace: default".
func (o *Object) String() string {
	scope := "cluster"
	if namespace := o.GetNamespace(); namespace != "" {
		scope = "namespace: " + namespace
	}
	return escape.Line(strings.ToLower(o.GetKind()) + "/" + o.GetName() + " (" + o.GetAPIVersion() + ") " + scope)
}

// Key identifies an object. It leaves out the API version, because every
// version of a kind serves the same stored object.
type Key struct {
	Namespace, Group, Kind, Name string
}

// GroupKind returns the key's group and kind.
func (k Key) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

// String returns "namespace/group/Kind/name", with empty parts left empty.
func (k Key) String() string {
	return k.Namespace + "/" + k.Group + "/" + k.Kind + "/" + k.Name
}

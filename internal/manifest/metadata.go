// Package manifest holds small operations on the content of an object that
// several packages share.
package manifest

import (
	"cmp"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Annotation returns one annotation. GetAnnotations would copy them all.
func Annotation(o *resources.Object, key string) string {
	return String(o.Object, "metadata", "annotations", key)
}

// HasAnnotation reports whether an annotation is present, even if empty.
func HasAnnotation(o *resources.Object, key string) bool {
	_, found := Map(o.Object, "metadata", "annotations")[key]
	return found
}

// SetAnnotation sets one annotation in place.
func SetAnnotation(o *resources.Object, key, value string) {
	EnsureMap(o.Object, "metadata", "annotations")[key] = value
}

// Label returns one label.
func Label(o *resources.Object, key string) string {
	return String(o.Object, "metadata", "labels", key)
}

// HasLabel reports whether a label is present, even if empty.
func HasLabel(o *resources.Object, key string) bool {
	_, found := Map(o.Object, "metadata", "labels")[key]
	return found
}

// Compare orders objects as they are shown: by namespace, name and kind.
func Compare(a, b *resources.Object) int {
	if order := cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName())); order != 0 {
		return order
	}
	return cmp.Compare(Kind(a).String(), Kind(b).String())
}

// Identity returns the value of the identity annotation for an object.
func Identity(o *resources.Object) string {
	return "v1;" + o.Key().String() + ";" + o.GetAPIVersion()
}

// Deployed reports whether a deploy wrote this very object. Controllers copy
// labels and annotations to their children, but the identity then names the parent.
func Deployed(o *resources.Object) bool {
	return strings.HasPrefix(Annotation(o, names.Identity), "v1;"+o.Key().String()+";")
}

// Terminating reports whether the object's deletion has begun.
func Terminating(o *resources.Object) bool {
	return String(o.Object, "metadata", "deletionTimestamp") != ""
}

// AnnotationLines returns the lines of an annotation that are not blank, trimmed.
func AnnotationLines(o *resources.Object, key string) []string {
	var lines []string
	for line := range strings.Lines(Annotation(o, key)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Protected reports whether an object must not be deleted.
func Protected(o *resources.Object) bool {
	return HasAnnotation(o, names.Protect) && Annotation(o, names.Protect) != "false"
}

// Stub returns an object that only names a live one, as the start of a patch.
func Stub(live *resources.Object) *resources.Object {
	stub := Empty(live.GroupVersionKind(), live.GetNamespace(), live.GetName())
	stub.SetUID(live.GetUID())
	return stub
}

// Empty returns an object with nothing but its kind and name.
func Empty(kind schema.GroupVersionKind, namespace, name string) *resources.Object {
	o := resources.New(map[string]any{})
	o.SetGroupVersionKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

// Keys returns those of some objects.
func Keys(objects []*resources.Object) sets.Set[resources.Key] {
	return sets.New(lists.Map(objects, (*resources.Object).Key)...)
}

// Shallow copies just enough of an object for its top level, metadata and
// annotations to be edited.
func Shallow(o *resources.Object) *resources.Object {
	shallow := *o
	shallow.Object = maps.Clone(o.Object)
	if metadata := maps.Clone(Map(o.Object, "metadata")); metadata != nil {
		shallow.Object["metadata"] = metadata
		if annotations := Map(metadata, "annotations"); annotations != nil {
			metadata["annotations"] = maps.Clone(annotations)
		}
	}
	return &shallow
}

// Unowned reports whether an object has kapp's exists or noop annotation, so that deployer only reads it and never writes it.
func Unowned(o *resources.Object) bool {
	return HasAnnotation(o, names.Exists) || HasAnnotation(o, names.Noop)
}

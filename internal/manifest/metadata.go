// Package manifest holds small operations on the content of an object that
// several packages share.
package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Kinds that deployer treats specially.
var (
	Namespace   = schema.GroupKind{Kind: "Namespace"}
	ConfigMap   = schema.GroupKind{Kind: "ConfigMap"}
	Secret      = schema.GroupKind{Kind: "Secret"}
	Service     = schema.GroupKind{Kind: "Service"}
	Pod         = schema.GroupKind{Kind: "Pod"}
	Claim       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	Volume      = schema.GroupKind{Kind: "PersistentVolume"}
	Deployment  = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	StatefulSet = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ReplicaSet  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	Job         = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	CRD         = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	APIService  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// Kind returns an object's group and kind.
func Kind(o *resources.Object) schema.GroupKind {
	return o.GroupVersionKind().GroupKind()
}

// Map returns the map at a path without copying it, or nil.
func Map(content map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	m, _ := value.(map[string]any)
	return m
}

// Maps returns the maps in the list at a path without copying them.
func Maps(content map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := value.([]any)
	items := make([]map[string]any, 0, len(list))
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			items = append(items, m)
		}
	}
	return items
}

// String returns the string at a path, or nothing.
func String(content map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(content, path...)
	return value
}

// EnsureMap returns the map at a path, and makes it and its parents as needed.
func EnsureMap(content map[string]any, path ...string) map[string]any {
	for _, key := range path {
		next, ok := content[key].(map[string]any)
		if !ok {
			next = map[string]any{}
			content[key] = next
		}
		content = next
	}
	return content
}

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

// Identity returns the value of the identity annotation for an object.
func Identity(o *resources.Object) string {
	return "v1;" + o.Key().String() + ";" + o.GetAPIVersion()
}

// Deployed reports whether a deploy wrote this very object. Controllers copy
// labels and annotations to their children, but the identity then names the parent.
func Deployed(o *resources.Object) bool {
	return strings.HasPrefix(Annotation(o, names.Identity), "v1;"+o.Key().String()+";")
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *resources.Object) schema.GroupKind {
	return schema.GroupKind{Group: String(crd.Object, "spec", "group"), Kind: String(crd.Object, "spec", "names", "kind")}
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

// HoldsData reports whether deleting an object takes other objects or stored data along.
func HoldsData(o *resources.Object) bool {
	kind := Kind(o)
	return kind == Namespace || kind == CRD || kind == Claim || kind == Volume
}

// Protected reports whether an object must not be deleted.
func Protected(o *resources.Object) bool {
	return HasAnnotation(o, names.Protect) && Annotation(o, names.Protect) != "false"
}

// Expires reports whether an object is a Job that is deleted because it has finished.
func Expires(o *resources.Object) bool {
	return Kind(o) == Job && Map(o.Object, "spec")["ttlSecondsAfterFinished"] != nil
}

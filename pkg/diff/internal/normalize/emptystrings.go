package normalize

import (
	"reflect"

	forkedjson "k8s.io/apimachinery/third_party/forked/golang/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/pkg/resources"
)

// fillEmptyStrings makes each null in a map of strings the empty string, as the API server does. A template that
// prints nothing gives such a null. To drop it would take a key from a Secret, or widen a selector.
func fillEmptyStrings(o *resources.Object) {
	if !HasNull(o.Object) {
		return
	}
	if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
		fillBelow(o.Object, reflect.TypeOf(typed))
	}
}

// fillBelow follows a value down along the Go type that the server decodes it into.
func fillBelow(value any, t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	children, _ := value.(map[string]any)
	switch t.Kind() {
	case reflect.Struct:
		for key, child := range children {
			if field, _, _, err := forkedjson.LookupPatchMetadataForStruct(t, key); err == nil {
				fillBelow(child, field)
			}
		}
	case reflect.Slice:
		items, _ := value.([]any)
		for _, item := range items {
			fillBelow(item, t.Elem())
		}
	case reflect.Map:
		for key, child := range children {
			if child == nil && (t.Elem().Kind() == reflect.String || t.Elem() == reflect.TypeFor[[]byte]()) {
				children[key] = ""
			}
		}
	}
}

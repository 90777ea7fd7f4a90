package fields

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/lists"
)

// Changed returns the topmost paths at which two objects differ. Lists pair by
// position, and differ as a whole when their lengths do.
func Changed(a, b map[string]any) []fieldpath.Path {
	return changed(nil, a, b)
}

func changed(at fieldpath.Path, a, b any) []fieldpath.Path {
	steps, comparable := sharedSteps(a, b)
	if !comparable {
		if reflect.DeepEqual(a, b) {
			return nil
		}
		return []fieldpath.Path{at.Copy()}
	}
	var paths []fieldpath.Path
	for _, step := range steps {
		childA, _ := Child(a, step)
		childB, _ := Child(b, step)
		paths = append(paths, changed(append(at, step), childA, childB)...)
	}
	return paths
}

// sharedSteps lists the children of two maps, or of two lists of one length.
func sharedSteps(a, b any) ([]fieldpath.PathElement, bool) {
	var steps []fieldpath.PathElement
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return lists.Map(sets.List(sets.KeySet(a).Union(sets.KeySet(b))), fieldpath.FieldNameElement), ok
	case []any:
		b, ok := b.([]any)
		for i := range a {
			steps = append(steps, fieldpath.IndexElement(i))
		}
		return steps, ok && len(a) == len(b)
	}
	return nil, false
}

// Satisfies reports whether the server could have stored the written value as the live one. They may differ in
// defaults, dropped empty values and the spelling of quantities.
func Satisfies(live, written any) bool {
	if live == nil {
		return IsEmpty(written)
	}
	switch written := written.(type) {
	case map[string]any:
		content, ok := live.(map[string]any)
		for key, v := range written {
			ok = ok && Satisfies(content[key], v)
		}
		return ok
	case []any:
		list, ok := live.([]any)
		return ok && slices.EqualFunc(list, written, Satisfies)
	}
	return written == nil || live == written || canonicalQuantity(written) == live
}

// IsEmpty reports whether the server would leave a value out of its answer.
func IsEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil || reflect.ValueOf(v).IsZero()
}

func canonicalQuantity(v any) any {
	quantity, err := resource.ParseQuantity(fmt.Sprint(v))
	if err != nil {
		return v
	}
	// Adding zero clears the quantity's cached text, so that String returns the canonical form.
	quantity.Add(resource.Quantity{})
	return quantity.String()
}

// IsScalar reports whether a value is a string, number or boolean.
func IsScalar(v any) bool {
	switch v.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

// ChangedBelow is Changed for the values at one path.
func ChangedBelow(a, b map[string]any, path fieldpath.Path) []fieldpath.Path {
	return changed(path.Copy(), Value(a, path), Value(b, path))
}

// Same reports whether two objects have equal values at a path, or both have none.
func Same(a, b map[string]any, path fieldpath.Path) bool {
	return reflect.DeepEqual(Value(a, path), Value(b, path))
}

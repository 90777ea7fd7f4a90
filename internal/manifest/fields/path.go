package fields

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Get returns the value at a path.
func Get(content map[string]any, path fieldpath.Path) (any, bool) {
	var current any = content
	for _, step := range path {
		var found bool
		if current, found = Child(current, step); !found {
			return nil, false
		}
	}
	return current, true
}

// Value returns the value at a path, or nil.
func Value(content map[string]any, path fieldpath.Path) any {
	v, _ := Get(content, path)
	return v
}

// Has reports whether there is a value at a path.
func Has(content map[string]any, path fieldpath.Path) bool {
	_, found := Get(content, path)
	return found
}

// Set stores a value at a path. It makes missing maps, but does nothing where
// a list item on the way is missing.
func Set(content map[string]any, path fieldpath.Path, v any) {
	if len(path) == 0 || !Has(content, EnclosingItem(path)) {
		return
	}
	last, parentPath := path[len(path)-1], path[:len(path)-1]
	switch parent := Value(content, parentPath).(type) {
	case map[string]any:
		parent[*last.FieldName] = v
	case []any:
		if i := indexOf(parent, last); i >= 0 {
			parent[i] = v
		}
	default:
		Set(content, parentPath, map[string]any{*last.FieldName: v})
	}
}

// Copy copies the value at a path from one object to another, or removes it if from has none. A list item with a key
// that to lacks is inserted at the index that it has in from.
func Copy(to, from map[string]any, path fieldpath.Path) {
	v, found := Get(from, path)
	if !found {
		Remove(to, path)
		return
	}
	v = runtime.DeepCopyJSONValue(v)
	last, parentPath := path[len(path)-1], path[:len(path)-1]
	if last.Key == nil && last.Value == nil || Has(to, path) {
		Set(to, path, v)
		return
	}
	list, _ := Value(to, parentPath).([]any)
	position := *Positional(from, path)[len(path)-1].Index
	Set(to, parentPath, slices.Insert(list, min(position, len(list)), v))
}

// Remove takes the value at a path out, and reports whether that emptied its
// parent. The key of a list item stays, since it only names the item.
func Remove(content map[string]any, path fieldpath.Path) (emptied bool) {
	if len(path) == 0 || isKey(path) || !Has(content, path) {
		return false
	}
	last, parentPath := path[len(path)-1], path[:len(path)-1]
	switch parent := Value(content, parentPath).(type) {
	case map[string]any:
		delete(parent, *last.FieldName)
		return len(parent) == 0
	case []any:
		i := indexOf(parent, last)
		Set(content, parentPath, slices.Delete(parent, i, i+1))
		return len(parent) == 1
	}
	return false
}

// Omit removes the value at a path, and the maps and lists that this empties.
func Omit(content map[string]any, path fieldpath.Path) {
	for Remove(content, path) {
		path = path[:len(path)-1]
	}
}

// isKey reports whether a path ends at a field that identifies its list item.
func isKey(path fieldpath.Path) bool {
	n := len(path)
	if n < 2 || path[n-2].Key == nil || path[n-1].FieldName == nil {
		return false
	}
	return slices.ContainsFunc(*path[n-2].Key, func(f value.Field) bool { return f.Name == *path[n-1].FieldName })
}

// EnclosingItem returns a path up to its last list item; empty if it has none.
func EnclosingItem(path fieldpath.Path) fieldpath.Path {
	for len(path) > 0 && path[len(path)-1].FieldName != nil {
		path = path[:len(path)-1]
	}
	return path
}

// Covers reports whether path is prefix or lies below it.
func Covers(prefix, path fieldpath.Path) bool {
	return len(prefix) <= len(path) && prefix.Equals(path[:len(prefix)])
}

// FirstMissing returns the shortest part of a path that content lacks, or nil.
func FirstMissing(content map[string]any, path fieldpath.Path) fieldpath.Path {
	for n := 1; n <= len(path); n++ {
		if !Has(content, path[:n]) {
			return path[:n:n]
		}
	}
	return nil
}

// Keyed replaces the list indexes in a path with the keys by which the field set known names those items.
func Keyed(content map[string]any, path fieldpath.Path, known *fieldpath.Set) fieldpath.Path {
	keyed := path.Copy()
	var current any = content
	for i, step := range path {
		if list, ok := current.([]any); ok && indexOf(list, step) >= 0 {
			keyed[i] = ItemElement(list, indexOf(list, step), known)
		}
		current, _ = Child(current, step)
		known = known.WithPrefix(keyed[i])
	}
	return keyed
}

// Positional rewrites the list items in a path to their positions in content,
// which is how validation errors and JSON patches name them.
func Positional(content map[string]any, path fieldpath.Path) fieldpath.Path {
	positional := path.Copy()
	var current any = content
	for i, step := range path {
		if list, ok := current.([]any); ok {
			positional[i] = fieldpath.IndexElement(indexOf(list, step))
		}
		current, _ = Child(current, step)
	}
	return positional
}

// Pointer returns the JSON pointer to a path that content has.
func Pointer(content map[string]any, path fieldpath.Path) string {
	var pointer strings.Builder
	for _, step := range Positional(content, path) {
		pointer.WriteByte('/')
		if step.Index != nil {
			pointer.WriteString(strconv.Itoa(*step.Index))
		} else {
			pointer.WriteString(strings.NewReplacer("~", "~0", "/", "~1").Replace(*step.FieldName))
		}
	}
	return pointer.String()
}

// Child returns what one element of a path names in a map or list.
func Child(parent any, step fieldpath.PathElement) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		if step.FieldName != nil {
			v, found := parent[*step.FieldName]
			return v, found
		}
	case []any:
		if i := indexOf(parent, step); i >= 0 {
			return parent[i], true
		}
	}
	return nil, false
}

func indexOf(list []any, step fieldpath.PathElement) int {
	switch {
	case step.Index != nil && *step.Index < len(list):
		return *step.Index
	case step.Key != nil || step.Value != nil:
		return slices.IndexFunc(list, func(item any) bool { return names(step, item) })
	}
	return -1
}

// names reports whether a key or value element stands for a list item. A
// manifest may leave out a key that the server defaults.
func names(step fieldpath.PathElement, item any) bool {
	if step.Value != nil {
		return value.Equals(*step.Value, value.NewValueInterface(item))
	}
	content, _ := item.(map[string]any)
	if step.Key == nil || content == nil {
		return false
	}
	matched := false
	for _, key := range *step.Key {
		v, found := content[key.Name]
		if !found && key.Name == "protocol" {
			v, found = "TCP", true
		}
		if found && !value.Equals(key.Value, value.NewValueInterface(v)) {
			return false
		}
		matched = matched || found
	}
	return matched
}

// ItemElement returns the path element by which the field set known names a list item. managedFields do not name the
// items of an atomic list, so there it uses a unique "name" field, or else the index.
func ItemElement(list []any, i int, known *fieldpath.Set) fieldpath.PathElement {
	for _, step := range slices.Concat(slices.Collect(known.Members.All()), slices.Collect(known.Children.All())) {
		if names(step, list[i]) {
			return step
		}
	}
	content, _ := list[i].(map[string]any)
	if name, ok := content["name"].(string); ok {
		if step := fieldpath.KeyElementByFields("name", name); indexOf(list, step) == i {
			return step
		}
	}
	return fieldpath.IndexElement(i)
}

package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

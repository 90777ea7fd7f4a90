package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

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

// Int returns the whole number at a path, or else the fallback.
func Int(content map[string]any, fallback int, path ...string) int {
	if n, found, _ := unstructured.NestedInt64(content, path...); found {
		return int(n)
	}
	return fallback
}

// As converts manifest data. What does not fit its type gives the zero value: the object's own dry run reports that.
func As[T any](content map[string]any) *T {
	var value T
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &value) != nil {
		return new(T)
	}
	return &value
}

// Lists reports whether the list in a field of an admission or RBAC rule has one of some names, or a wildcard.
func Lists(rule map[string]any, field string, names ...string) bool {
	listed, _, _ := unstructured.NestedStringSlice(rule, field)
	return sets.New(listed...).HasAny(append(names, "*", "*/*")...)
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

// Brief writes a field's value on one line, cut so that a whole file does not fill the screen.
func Brief(value any) string {
	const limit = 200
	if value == nil {
		return "(not set)"
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // manifest data is JSON by construction
	text := strings.TrimSpace(encoded.String())
	if utf8.RuneCountInString(text) > limit {
		return fmt.Sprintf("%.*s...", limit, text)
	}
	return text
}

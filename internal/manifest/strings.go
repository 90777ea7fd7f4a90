package manifest

import (
	"maps"
	"slices"
)

// EachString visits the texts in JSON data, but not its keys.
func EachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			EachString(item, visit)
		}
	case map[string]any:
		for _, item := range value {
			EachString(item, visit)
		}
	}
}

// MapScalars returns a copy of manifest data with each scalar replaced. A path has a dot before each key, and no list index.
func MapScalars(value any, replace func(path string, scalar any) any) any {
	return MapTree(value, "", func(path string, step any) string {
		if key, isKey := step.(string); isKey {
			return path + "." + key
		}
		return path
	}, replace)
}

// MapTree copies a tree of maps and lists with other leaves, in the order of the keys. It does not visit nulls.
// extend adds a key or an index to a path.
func MapTree[Path any](tree any, path Path, extend func(Path, any) Path, replace func(Path, any) any) any {
	switch tree := tree.(type) {
	case nil:
		return nil
	case map[string]any:
		copied := make(map[string]any, len(tree))
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			copied[key] = MapTree(tree[key], extend(path, key), extend, replace)
		}
		return copied
	case []any:
		copied := make([]any, len(tree))
		for i, item := range tree {
			copied[i] = MapTree(item, extend(path, i), extend, replace)
		}
		return copied
	}
	return replace(path, tree)
}

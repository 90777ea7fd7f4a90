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
	return mapScalars(value, "", replace)
}

func mapScalars(value any, path string, replace func(string, any) any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		copied := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			copied[key] = mapScalars(value[key], path+"."+key, replace)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = mapScalars(item, path, replace)
		}
		return copied
	}
	return replace(path, value)
}

package fields

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Extract returns the part of content that an undecoded fieldsV1 tree lists,
// with list items in their live order. Unlike the typed ExtractItems it needs
// no schema, so an unchanged deploy downloads none.
func Extract(content any, fieldsV1 map[string]any) any {
	if len(fieldsV1) == 0 {
		return content
	}
	switch content := content.(type) {
	case map[string]any:
		owned := make(map[string]any, len(fieldsV1))
		for key, below := range fieldsV1 {
			if name, ok := strings.CutPrefix(key, "f:"); ok {
				below, _ := below.(map[string]any)
				owned[name] = Extract(content[name], below)
			}
		}
		return owned
	case []any:
		return extractItems(content, fieldsV1)
	}
	return content
}

func extractItems(list []any, fieldsV1 map[string]any) []any {
	byPosition := make([]any, len(list))
	find := finder(list)
	for key, below := range fieldsV1 {
		step, err := fieldpath.DeserializePathElement(key)
		if err != nil {
			continue // "." stands for the list itself
		}
		if i := find(step); i >= 0 {
			below, _ := below.(map[string]any)
			byPosition[i] = Extract(list[i], below)
		}
	}
	return slices.DeleteFunc(byPosition, func(item any) bool { return item == nil })
}

// finder returns indexOf for many steps into one list. It tries only the items that agree in the step's first key.
func finder(list []any) func(fieldpath.PathElement) int {
	const short = 16
	byKey := map[string]map[string][]int{}
	return func(step fieldpath.PathElement) int {
		if len(list) <= short || step.Key == nil || len(*step.Key) == 0 {
			return indexOf(list, step)
		}
		key := (*step.Key)[0]
		if byKey[key.Name] == nil {
			byKey[key.Name] = map[string][]int{}
			for i, item := range list {
				content, _ := item.(map[string]any)
				text := fmt.Sprint(content[key.Name])
				byKey[key.Name][text] = append(byKey[key.Name][text], i)
			}
		}
		for _, i := range byKey[key.Name][fmt.Sprint(key.Value.Unstructured())] {
			if names(step, list[i]) {
				return i
			}
		}
		return indexOf(list, step)
	}
}

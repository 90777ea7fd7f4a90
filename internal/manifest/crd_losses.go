package manifest

import (
	"maps"
	"reflect"
	"slices"

	"github.com/deployer/deployer/pkg/resources"
)

// CRDLosses names the versions and fields that objects can have under one form of a CRD and not under another,
// as in "version v2" or "v1 .spec.size".
func CRDLosses(before, after *resources.Object) (losses []string) {
	was, is := Versions(before), Versions(after)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if now, kept := is[name]; !kept || was[name].Served && !now.Served {
			losses = append(losses, "version "+name)
		} else {
			losses = append(losses, schemaLosses(name+" ", was[name].Schema, now.Schema)...)
		}
	}
	return losses
}

func schemaLosses(at string, before, after map[string]any) (losses []string) {
	const preserves = "x-kubernetes-preserve-unknown-fields"
	switch {
	case before == nil:
		return nil
	case after == nil, after["type"] != nil && before["type"] != after["type"]:
		return []string{at}
	case before[preserves] == true && after[preserves] != true:
		losses = append(losses, at+".*")
	case losesEnumValue(before, after):
		losses = append(losses, at+" (some values)")
	}
	for _, name := range slices.Sorted(maps.Keys(Map(before, "properties"))) {
		now := Map(after, "properties", name)
		if now == nil {
			now = Map(after, "additionalProperties")
		}
		losses = append(losses, schemaLosses(at+"."+name, Map(before, "properties", name), now)...)
	}
	return slices.Concat(losses, schemaLosses(at+"[*]", Map(before, "items"), Map(after, "items")),
		schemaLosses(at+".*", Map(before, "additionalProperties"), Map(after, "additionalProperties")))
}

func losesEnumValue(before, after map[string]any) bool {
	was, _ := before["enum"].([]any)
	is, _ := after["enum"].([]any)
	return len(is) > 0 && slices.ContainsFunc(was, func(value any) bool {
		return !slices.ContainsFunc(is, func(other any) bool { return reflect.DeepEqual(value, other) })
	})
}

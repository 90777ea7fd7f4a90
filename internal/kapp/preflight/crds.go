package preflight

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// The keywords of a schema that bound a value.
var (
	upperBounds = []string{"maximum", "maxLength", "maxItems", "maxProperties"}
	lowerBounds = []string{"minimum", "minLength", "minItems", "minProperties"}
)

// checkCRDs reports updates of a CRD that could make its stored objects unreadable or invalid.
func checkCRDs(changes []*Change) error {
	var problems []problem
	for _, change := range changes {
		if upserts(change) && change.Live != nil && manifest.Kind(change.Live) == manifest.CRD {
			for _, detail := range unsafeChanges(change.Live, change.Desired) {
				problems = append(problems, problem{change.Desired, detail})
			}
		}
	}
	return report(problems)
}

func unsafeChanges(before, after *resources.Object) []string {
	var details []string
	if was, is := manifest.String(before.Object, "spec", "scope"), manifest.String(after.Object, "spec", "scope"); was != is {
		details = append(details, failed("NoScopeChange", "scope changed from %q to %q", was, is))
	}
	oldVersions, newVersions := manifest.Versions(before), manifest.Versions(after)
	stored, _, _ := unstructured.NestedStringSlice(before.Object, "status", "storedVersions")
	for _, version := range stored {
		if _, kept := newVersions[version]; !kept {
			details = append(details, failed("NoStoredVersionRemoved", "stored version %q removed", version))
		}
	}
	for _, version := range slices.Sorted(maps.Keys(oldVersions)) {
		if now, kept := newVersions[version]; kept {
			details = append(details, compareSchemas(version, "^", oldVersions[version].Schema, now.Schema)...)
		}
	}
	return details
}

func failed(validation, format string, args ...any) string {
	return fmt.Sprintf("%q validation failed: %s", validation, fmt.Sprintf(format, args...))
}

func compareSchemas(version, field string, before, after map[string]any) []string {
	if before == nil {
		return nil
	}
	if after == nil {
		return []string{failed("NoExistingFieldRemoved", "version %q, field %q: field removed", version, field)}
	}
	var details []string
	for _, change := range slices.Concat(changedMeaning(before, after), tightenedBounds(before, after), tightenedLists(before, after)) {
		details = append(details, failed("ChangeValidator", "version %q, field %q: %s", version, field, change))
	}
	descend := func(step string, path ...string) {
		details = append(details, compareSchemas(version, field+step, manifest.Map(before, path...), manifest.Map(after, path...))...)
	}
	for _, name := range slices.Sorted(maps.Keys(manifest.Map(before, "properties"))) {
		descend("."+name, "properties", name)
	}
	descend("[*]", "items")
	descend(".*", "additionalProperties")
	return details
}

func changedMeaning(before, after map[string]any) []string {
	var changes []string
	for _, keyword := range []string{"type", "default"} {
		if was, is := before[keyword], after[keyword]; compare(was, is) != 0 {
			changes = append(changes, fmt.Sprintf("%s changed from %s to %s", keyword, show(was), show(is)))
		}
	}
	return changes
}

func tightenedBounds(before, after map[string]any) []string {
	var changes []string
	for _, keyword := range slices.Concat(upperBounds, lowerBounds) {
		switch was, is := before[keyword], after[keyword]; {
		case is == nil:
		case was == nil:
			changes = append(changes, fmt.Sprintf("%s constraint added: %s", keyword, show(is)))
		case slices.Contains(upperBounds, keyword) && compare(is, was) < 0:
			changes = append(changes, fmt.Sprintf("%s constraint decreased from %s to %s", keyword, show(was), show(is)))
		case slices.Contains(lowerBounds, keyword) && compare(is, was) > 0:
			changes = append(changes, fmt.Sprintf("%s constraint increased from %s to %s", keyword, show(was), show(is)))
		}
	}
	return changes
}

func tightenedLists(before, after map[string]any) []string {
	var changes []string
	if is := without(after["enum"], nil); len(is) > 0 && len(without(before["enum"], nil)) == 0 {
		changes = append(changes, "enum constraint added: "+show(is))
	} else if removed := without(before["enum"], is); len(is) > 0 && len(removed) > 0 {
		changes = append(changes, "enum values removed: "+show(removed))
	}
	if added := without(after["required"], before["required"]); len(added) > 0 {
		changes = append(changes, "new required fields added: "+show(added))
	}
	return changes
}

// without returns the items of one list that another lacks.
func without(list, others any) []any {
	items, _ := list.([]any)
	excluded, _ := others.([]any)
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(excluded, func(other any) bool { return compare(item, other) == 0 })
	})
}

// compare orders manifest values, and takes 1 and 1.0 as equal.
func compare(a, b any) int {
	return value.Compare(value.NewValueInterface(a), value.NewValueInterface(b))
}

func show(v any) string {
	text, _ := json.Marshal(v) // it was decoded from JSON
	return string(text)
}

package manifest

import (
	"github.com/deployer/deployer/pkg/resources"
)

// Share returns a copy of o that reuses the maps and lists of with wherever the two are equal, to save memory. It
// changes neither, and only what [Shallow] copies may be edited afterwards. Either may be nil.
func Share(o, with *resources.Object) *resources.Object {
	if o == nil || with == nil {
		return o
	}
	shared := o.Clone()
	share(shared.Object, with.Object)
	return Shallow(shared)
}

// ShareListed makes a listed object reuse the maps of another wherever their spec, status or managedFields are equal, to
// save memory. Those are much the same for all objects of a kind.
func ShareListed(o, with map[string]any) {
	share(o["spec"], with["spec"])
	share(o["status"], with["status"])
	entries, _ := Map(o, "metadata")["managedFields"].([]any)
	others, _ := Map(with, "metadata")["managedFields"].([]any)
	for i := range min(len(entries), len(others)) {
		share(entries[i], others[i])
	}
}

// share replaces each part of a value with its equal in another, and reports whether the two are equal as a whole.
func share(value, with any) (equal bool) {
	switch value := value.(type) {
	case map[string]any:
		with, ok := with.(map[string]any)
		equal = ok && len(value) == len(with)
		for key, child := range value {
			if other, found := with[key]; found && share(child, other) {
				value[key] = other
			} else {
				equal = false
			}
		}
	case []any:
		with, ok := with.([]any)
		equal = ok && len(value) == len(with)
		for i := range min(len(value), len(with)) {
			if share(value[i], with[i]) {
				value[i] = with[i]
			} else {
				equal = false
			}
		}
	case nil, string, bool, int64, float64:
		return value == with
	}
	return equal
}

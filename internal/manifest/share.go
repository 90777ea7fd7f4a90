package manifest

import (
	"maps"
	"slices"

	"github.com/deployer/deployer/pkg/resources"
)

// Share returns an object's equal that uses another object's maps and lists wherever the two
// agree, so that those take memory once. It changes neither, and only what [Shallow]
// copies may be edited afterwards. Either may be nil.
func Share(o, with *resources.Object) *resources.Object {
	if o == nil || with == nil {
		return o
	}
	shared := *o
	shared.Object, _ = shareMap(o.Object, with.Object)
	return Shallow(&shared)
}

func share(value, with any) (_ any, equal bool) {
	switch value := value.(type) {
	case map[string]any:
		if with, ok := with.(map[string]any); ok {
			return shareMap(value, with)
		}
	case []any:
		if with, ok := with.([]any); ok {
			return shareList(value, with)
		}
	case nil, string, bool, int64, float64:
		return value, value == with
	}
	return value, false
}

func shareMap(content, with map[string]any) (_ map[string]any, equal bool) {
	shared := maps.Clone(content)
	equal = len(content) == len(with) && (content == nil) == (with == nil)
	for key, value := range content {
		other, same := with[key]
		if same {
			shared[key], same = share(value, other)
		}
		equal = equal && same
	}
	if equal {
		return with, true
	}
	return shared, false
}

func shareList(items, with []any) (_ []any, equal bool) {
	shared := slices.Clone(items)
	equal = len(items) == len(with) && (items == nil) == (with == nil)
	for i := range min(len(items), len(with)) {
		var same bool
		shared[i], same = share(items[i], with[i])
		equal = equal && same
	}
	if equal {
		return with, true
	}
	return shared, false
}

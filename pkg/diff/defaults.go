package diff

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// withLikelyDefaults returns what the server would probably store for body, for when no dry run
// can say. A live field that no manager wrote is assumed to be a default, which the server would
// add again.
func (f *Factory) withLikelyDefaults(ctx context.Context, c *Change, body *resources.Object) *resources.Object {
	entries, _ := fields.Decode(c.Live)
	// The entry of a tool that puts whole objects lists the defaults too.
	written := entries.Where(func(e fields.Entry) bool { return e.Applies(e.Manager) || !f.putsWholeObjects(e) && !e.ByDeployTool() }).Union()
	var original map[string]any
	if applied := f.previous(ctx, c); applied != nil {
		original = applied.Object
	}
	live := f.view(c.Live).Clone().Object
	// The server defaults nothing in these. A Secret has no last applied manifest that would show it.
	for _, key := range []string{"metadata", "data", "binaryData"} {
		delete(live, key)
	}
	result := body.Clone()
	restoreDefaults(result.Object, live, original, written)
	useLiveSpelling(c.Live, result)
	return result
}

func restoreDefaults(result, live, original any, written *fieldpath.Set) {
	switch result := result.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		original, _ := original.(map[string]any)
		for key, value := range live {
			step := fieldpath.FieldNameElement(key)
			below := written.WithPrefix(step)
			switch {
			case original[key] == nil && written.Members.Has(step) && below.Empty():
				// Inside an atomic value, only the last manifest tells a default from what was written.
			case result[key] != nil:
				restoreDefaults(result[key], value, original[key], below)
			case original[key] == nil && below.Empty():
				result[key] = value
			}
		}
	case []any:
		for i, item := range result {
			step := fields.ItemElement(result, i, written)
			liveItem, _ := fields.Child(live, step)
			originalItem, _ := fields.Child(original, step)
			restoreDefaults(item, liveItem, originalItem, written.WithPrefix(step))
		}
	}
}

// useLiveSpelling copies a live value into a local merge wherever the two mean the same, such as
// 500m and 0.5. The server would rewrite the value, so it is no change.
func useLiveSpelling(live, merged *resources.Object) {
	for _, path := range fields.Changed(live.Object, merged.Object) {
		was, existed := fields.Get(live.Object, path)
		switch {
		case !satisfiedAt(live, merged, path):
		case existed:
			fields.Set(merged.Object, path, runtime.DeepCopyJSONValue(was))
		case !fields.IsScalar(fields.Value(merged.Object, path)):
			// An empty map or list vanishes, but a zero value may well mean something.
			fields.Remove(merged.Object, path)
		}
	}
}

package planning

import (
	"context"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// guess returns what a put of body would probably store, for when no dry run
// can say. It takes a live field that nobody wrote for a default, which comes back.
func (f *Factory) guess(ctx context.Context, c *Change, body *resources.Object) *resources.Object {
	entries, _ := fields.Decode(c.Live)
	// The entry of a tool that puts whole objects lists the defaults too.
	written := entries.Where(func(e fields.Entry) bool { return e.Applies(e.Manager) || !f.putsWholeObjects(e) && !isDeployTool(e) }).Union()
	var original map[string]any
	if applied := f.previous(ctx, c); applied != nil {
		original = applied.Object
	}
	live := f.view(c.Live).Clone().Object
	// These have no defaults, and a Secret has no last applied manifest to say so.
	for _, key := range []string{"metadata", "data", "binaryData"} {
		delete(live, key)
	}
	guessed := body.Clone()
	restoreDefaults(guessed.Object, live, original, written)
	respell(c.Live, guessed)
	return guessed
}

func restoreDefaults(guessed, live, original any, written *fieldpath.Set) {
	switch guessed := guessed.(type) {
	case map[string]any:
		live, _ := live.(map[string]any)
		original, _ := original.(map[string]any)
		for key, value := range live {
			step := fieldpath.FieldNameElement(key)
			below := written.WithPrefix(step)
			switch {
			case original[key] == nil && written.Members.Has(step) && below.Empty():
				// Inside an atomic value, only the last manifest tells a default from what was written.
			case guessed[key] != nil:
				restoreDefaults(guessed[key], value, original[key], below)
			case original[key] == nil && below.Empty():
				guessed[key] = value
			}
		}
	case []any:
		for i, item := range guessed {
			step := fields.ItemElement(guessed, i, written)
			liveItem, _ := fields.Child(live, step)
			originalItem, _ := fields.Child(original, step)
			restoreDefaults(item, liveItem, originalItem, written.WithPrefix(step))
		}
	}
}

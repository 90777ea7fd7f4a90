package diff

import (
	"context"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// previous returns the manifest that was last deployed, as this mode would send it, or nil.
func (f *Factory) previous(ctx context.Context, c *Change) *resources.Object {
	var previous *resources.Object
	if f.options.Previous != nil {
		previous = f.options.Previous(ctx, c.Desired.Key())
	}
	if previous == nil {
		if previous = lastApplied(c.Live); previous == nil || normalize.Input(previous) != nil {
			return nil
		}
	}
	previous = f.view(previous).Clone()
	previous.SetAPIVersion(c.Desired.GetAPIVersion())
	f.mode.adjust(previous)
	return previous
}

// predecessor returns the old side of a new version: the version before it, or with ManifestDiffs
// the manifest that this was made from, if it still has those values.
func (f *Factory) predecessor(ctx context.Context, c *Change) *resources.Object {
	live := normalize.Content(c.input.Predecessor)
	if !f.options.ManifestDiffs {
		return live
	}
	applied := lastApplied(c.input.Predecessor)
	if applied == nil {
		if applied = f.previous(ctx, &Change{Desired: c.Desired, Live: c.input.Predecessor}); applied == nil {
			return live
		}
	}
	if applied.SetName(live.GetName()); !fields.Satisfies(live.Object, applied.Object) {
		return live
	}
	return applied
}

// satisfiedAt reports whether the live object has what a manifest wrote at a path.
func satisfiedAt(live, written *resources.Object, path fieldpath.Path) bool {
	is, _ := fields.Get(live.Object, path)
	wrote, found := fields.Get(written.Object, path)
	if found && is != nil && fields.IsScalar(wrote) && is != wrote {
		// "1.0" is "1" in a quantity, but not in a ConfigMap.
		return fields.Value(normalize.Canonical(written), path) == is
	}
	return found && fields.Satisfies(is, wrote)
}

// lastApplied returns the manifest that kapp, deployer or kubectl recorded on a live object, or nil.
func lastApplied(live *resources.Object) *resources.Object {
	for _, key := range []string{names.Original, names.KubectlLastApplied} {
		var content map[string]any
		if utiljson.Unmarshal([]byte(manifest.Annotation(live, key)), &content) == nil && content != nil {
			return resources.New(content)
		}
	}
	return nil
}

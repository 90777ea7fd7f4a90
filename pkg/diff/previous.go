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

// satisfiedAt reports whether the live object has what a manifest wrote at a path.
func satisfiedAt(live, written *resources.Object, path fieldpath.Path) bool {
	is, _ := fields.Get(live.Object, path)
	wrote, found := fields.Get(written.Object, path)
	if found && is != nil && fields.IsScalar(wrote) && is != wrote {
		// "1.0" is "1" in a quantity, but not in a ConfigMap.
		canonical, _ := fields.Get(normalize.Canonical(written), path)
		return canonical == is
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

package planning

import (
	"context"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func (f *Factory) updateStrategy(c *Change) diff.Strategy {
	if manifest.HasAnnotation(c.Desired, names.UpdateStrategy) {
		return diff.Strategy(manifest.Annotation(c.Desired, names.UpdateStrategy))
	}
	return diff.Strategy(f.settings.DefaultUpdateStrategy)
}

func (f *Factory) followUpdateStrategy(ctx context.Context, c *Change) error {
	switch c.Strategy = f.updateStrategy(c); {
	case c.Strategy == diff.Skip:
		f.skip(c)
	case c.Replace:
	case c.Strategy == diff.AlwaysReplace && !c.OwnershipOnly:
		if c.Accuracy == "" && c.Immutable == nil {
			if err := f.probeCreate(ctx, c); err != nil {
				return err
			}
		}
		return f.replace(ctx, c)
	case c.Immutable != nil && (c.Strategy == diff.FallbackOnReplace || f.settings.ReplaceImmutable):
		return f.replace(ctx, c)
	}
	return nil
}

// skip leaves an object as it is, but for the marks that make an adopted one the app's.
func (f *Factory) skip(c *Change) {
	c.Write, c.Conflicts = nil, nil
	if c.OwnershipOnly && !c.input.Adopting {
		c.Change = diff.Change{Op: diff.Noop, Desired: c.Desired, Live: c.Live}
	}
	if !c.input.Adopting || f.settings.Lenient {
		return
	}
	marks := manifest.Stub(c.Live)
	marks.SetLabels(map[string]string{f.settings.LabelKey: f.settings.LabelValue, names.AssociationLabel: manifest.Label(c.Desired, names.AssociationLabel)})
	manifest.SetAnnotation(marks, names.Identity, manifest.Identity(c.Desired))
	c.Write = &write.Requests{Body: marks, Merge: true, Options: f.writeOptions()}
	c.Notes = append(c.Notes, "only its labels are written, to adopt it")
}

// freshManifest returns what a replacement is created from: the manifest, with
// the live values of the fields that are not ours to set.
func (f *Factory) freshManifest(c *Change) (*resources.Object, error) {
	fresh := f.view(c.Desired).Clone()
	if f.mode != diff.SSA {
		return fresh, f.keepLiveValues(c, fresh, nil)
	}
	normalize.ForApply(fresh)
	if isScaled(c.Live) && !fields.Has(fresh.Object, replicasPath) {
		fields.Copy(fresh.Object, c.Live.Object, replicasPath)
	}
	return fresh, f.keepLiveValues(c, fresh, f.config.PrefersExisting(c.Desired, c.Live))
}

// replace turns an update into a delete and a create.
func (f *Factory) replace(ctx context.Context, c *Change) error {
	fresh, err := f.freshManifest(c)
	if err != nil {
		return err
	}
	// What the new object is not created with is lost, so the diff must show that.
	f.compare(c, f.guess(ctx, c, fresh), true)
	normalize.MaskInvented(c.After, fresh)
	c.Replace, c.OwnershipOnly = true, false
	c.Write, err = f.creation(ctx, c, fresh)
	return err
}

// planRecreate plans a new object in place of a live one, whatever has changed.
func (f *Factory) planRecreate(ctx context.Context, c *Change) error {
	if err := f.probeCreate(ctx, c); err != nil && !f.excuse(c, err) {
		return err
	}
	return f.replace(ctx, c)
}

package diff

import (
	"context"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
)

func (f *Factory) updateStrategy(c *Change) Strategy {
	if manifest.HasAnnotation(c.Desired, names.UpdateStrategy) {
		return Strategy(manifest.Annotation(c.Desired, names.UpdateStrategy))
	}
	return f.options.UpdateStrategy
}

func (f *Factory) followUpdateStrategy(ctx context.Context, c *Change) error {
	switch c.Strategy = f.updateStrategy(c); {
	case c.Strategy == Skip:
		f.skip(c)
	case c.Replace:
	case c.Strategy == AlwaysReplace && !c.OwnershipOnly:
		if c.Accuracy == "" && c.Immutable == nil {
			if err := f.checkCreatable(ctx, c); err != nil {
				return err
			}
		}
		return f.replace(ctx, c)
	case c.Immutable != nil && (c.Strategy == FallbackOnReplace || f.options.ReplaceImmutable):
		return f.replace(ctx, c)
	}
	return nil
}

// skip leaves an object as it is. One that is adopted still gets the labels and the identity that
// make it the app's.
func (f *Factory) skip(c *Change) {
	c.write, c.Conflicts = nil, nil
	if c.OwnershipOnly && !c.input.adopting {
		*c = Change{Op: Noop, Desired: c.Desired, Live: c.Live, factory: f, input: c.input}
	}
	if !c.input.adopting || f.options.Lenient || f.options.LabelKey == "" {
		return
	}
	marks := manifest.Stub(c.Live)
	marks.SetLabels(map[string]string{f.options.LabelKey: f.options.LabelValue, names.AssociationLabel: manifest.Label(c.Desired, names.AssociationLabel)})
	manifest.SetAnnotation(marks, names.Identity, manifest.Identity(c.Desired))
	c.write = &write.Requests{Body: marks, Merge: true, Options: f.writeOptions()}
	c.Notes = append(c.Notes, "only its labels are written, to adopt it")
}

// replace turns an update into a delete and a create.
func (f *Factory) replace(ctx context.Context, c *Change) error {
	fresh, err := f.mode.replacement(c)
	if err != nil {
		return err
	}
	// The diff must show the live fields that the new object will not have.
	f.compare(c, f.withLikelyDefaults(ctx, c, fresh), true)
	normalize.MaskInvented(c.After, fresh)
	c.Replace, c.OwnershipOnly = true, false
	if c.write, err = f.mode.createRequests(ctx, c, fresh); err != nil {
		return err
	}
	keepPodsOfResizedSet(c)
	return nil
}

// planRecreate plans a new object in place of a live one, whatever has changed.
func (f *Factory) planRecreate(ctx context.Context, c *Change) error {
	if err := f.checkCreatable(ctx, c); err != nil && !f.markInconclusive(c, err) {
		return err
	}
	return f.replace(ctx, c)
}

package diff

import (
	"context"
	"maps"
	"reflect"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Adopt plans to make a live object the app's, and changes nothing else in it but
// Helm's own marks. Where the object matches its manifest, the app takes its fields
// too. Where it does not, it is only labelled and the change's Strategy is [Skip].
func (f *Factory) Adopt(ctx context.Context, desired, live *resources.Object) *Change {
	// A manifest that the server now refuses is no reason to leave its object behind.
	c, err := f.Plan(ctx, Input{Desired: desired, Live: live, retaking: manifest.HasAnnotation(live, names.HelmRelease)})
	if err == nil && c.Op == Noop || err == nil && c.Op == Update && c.onlyMarks() {
		return c
	}
	return f.Label(desired, live)
}

// Label plans to give a live object the app's labels, and nothing else of its manifest.
func (f *Factory) Label(desired, live *resources.Object) *Change {
	c := &Change{Op: Noop, Desired: desired, Live: live, factory: f, input: Input{Desired: desired, Live: live}}
	if f.hasAppLabel(live) && manifest.Deployed(live) {
		return c
	}
	c.Op, c.Strategy, c.input.adopting = Update, Skip, true
	f.skip(c)
	c.Before, c.After, c.Sent = f.view(live), f.view(live).Clone(), c.write.Body.Clone()
	maps.Copy(manifest.EnsureMap(c.After.Object, "metadata", "labels"), manifest.Map(c.Sent.Object, "metadata", "labels"))
	// With its marks the object would be free for the next helm install.
	maps.Copy(manifest.EnsureMap(c.write.Body.Object, "metadata", "annotations"), map[string]any{names.HelmRelease: nil, names.HelmNamespace: nil})
	return c
}

// onlyMarks reports whether an update changes no more than who manages the object.
func (c *Change) onlyMarks() bool {
	unmarked := func(o *resources.Object) map[string]any {
		o = o.Clone()
		labels, annotations := manifest.EnsureMap(o.Object, "metadata", "labels"), manifest.EnsureMap(o.Object, "metadata", "annotations")
		for _, label := range []string{c.factory.options.LabelKey, names.AssociationLabel, names.OrphanedLabel, "app.kubernetes.io/managed-by"} {
			delete(labels, label)
		}
		delete(annotations, names.HelmRelease)
		delete(annotations, names.HelmNamespace)
		return o.Object
	}
	return !c.Replace && c.Immutable == nil && c.Accuracy == "" && len(c.Conflicts) == 0 && reflect.DeepEqual(unmarked(c.Before), unmarked(c.After))
}

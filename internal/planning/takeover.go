package planning

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// putsWholeObjects reports whether an entry is from a client-side deploy by deployer or kapp.
func (f *Factory) putsWholeObjects(e fields.Entry) bool {
	return e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == "" &&
		slices.Contains([]string{f.settings.Manager, f.settings.PreviousManager, "kapp"}, e.Manager)
}

func isDeployTool(e fields.Entry) bool {
	switch e.Manager {
	case "kapp", "helm", "kubectl-client-side-apply", "kubectl-create":
		return true
	case "kubectl", "kubectl-last-applied":
		return e.Operation == metav1.ManagedFieldsOperationApply
	}
	return false
}

// absorb makes the fields of the object's earlier deploy tool ours, so that
// they cause no conflict and go when the manifest drops them. Once the object
// is in SSA mode, such a tool's entry is somebody's edit and stays theirs.
func (a *apply) absorb() {
	adopting := a.change.input.Adopting
	takingOver := adopting || slices.ContainsFunc(a.entries.Owning(a.labelPath()), a.putsWholeObjects)
	earlier := func(e fields.Entry) bool {
		switch {
		case e.Subresource != "" || e.Applies(a.settings.Manager):
			return false
		case e.Manager == a.settings.Manager || e.Manager == a.settings.PreviousManager:
			return true
		case adopting && e.Set.Has(a.labelPath()) && e.Operation == metav1.ManagedFieldsOperationApply:
			return true // another app's field manager
		}
		return takingOver && isDeployTool(e) && !a.isRestorer(e)
	}
	absorbed := a.entries.Where(earlier).Union()
	a.entries = a.entries.Where(func(e fields.Entry) bool { return !earlier(e) })
	if manifest.Kind(a.body) == manifest.Secret {
		absorbed = stringDataAsData(absorbed)
	}
	a.claim(absorbed, func(fields.Entry) bool { return false })
}

// claimSplitValues takes the parts of a value that we wrote while its CRD made
// it atomic. The server leaves them to nobody, so they would never be removed.
func (a *apply) claimSplitValues(ctx context.Context) error {
	if manifest.BuiltIn(a.body.GroupVersionKind().Group) {
		return nil
	}
	whole := slices.DeleteFunc(fields.Paths(a.ours().Leaves()), func(path fieldpath.Path) bool {
		value, _ := fields.Get(a.body.Object, path)
		live, _ := fields.Get(a.change.Live.Object, path)
		return fields.IsScalar(value) || value == nil || fields.IsEmpty(live)
	})
	if len(whole) == 0 {
		return nil
	}
	schema, err := a.crdSchema(ctx, a.change)
	if err != nil || schema == nil {
		return err
	}
	all, err := schema.Fields(schema.Fitted(a.atOurVersion()))
	if err != nil {
		return nil //nolint:nilerr // an object that does not fit is for the apply to report
	}
	parts := fields.Select(all.Difference(a.entries.Union()), func(part fieldpath.Path) bool {
		return slices.ContainsFunc(whole, func(path fieldpath.Path) bool { return fields.Covers(path, part) && a.mayHaveWritten(ctx, path, part) })
	})
	if parts.Empty() {
		return nil
	}
	a.claim(parts, func(fields.Entry) bool { return false })
	if a.change.input.Upcoming.Redefines(manifest.Kind(a.body)) {
		a.change.Accuracy = diff.Unverified
	}
	return nil
}

// mayHaveWritten tells a part of a value that is now emptied from a default in one that always was empty.
func (a *apply) mayHaveWritten(ctx context.Context, whole, part fieldpath.Path) bool {
	if value, _ := fields.Get(a.body.Object, whole); !fields.IsEmpty(value) {
		return true
	}
	previous := a.previous(ctx, a.change)
	return previous != nil && fields.Has(previous.Object, part)
}

// claim adds fields to our entry and takes them from the entries that pass a test.
func (a *apply) claim(set *fieldpath.Set, from func(fields.Entry) bool) {
	a.entries = a.entries.Move(set, from, a.settings.Manager, a.body.GetAPIVersion())
}

func stringDataAsData(set *fieldpath.Set) *fieldpath.Set {
	paths := fields.Paths(set)
	for _, path := range paths {
		if path[0].Equals(fieldpath.FieldNameElement("stringData")) {
			path[0] = fieldpath.FieldNameElement("data")
		}
	}
	return fieldpath.NewSet(paths...)
}

// previous returns the manifest that was last deployed, as this mode would send it, or nil.
func (f *Factory) previous(ctx context.Context, c *Change) *resources.Object {
	previous := f.settings.Previous(ctx, c.Desired.Key())
	if previous == nil {
		if previous = lastApplied(c.Live); previous == nil || normalize.Input(previous) != nil {
			return nil
		}
	}
	previous = f.view(previous).Clone()
	previous.SetAPIVersion(c.Desired.GetAPIVersion())
	if f.mode == diff.SSA {
		normalize.ForApply(previous)
	}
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

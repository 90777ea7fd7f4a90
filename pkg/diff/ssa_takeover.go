package diff

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
)

// putsWholeObjects reports whether an entry is from a client-side deploy by deployer or kapp.
func (f *Factory) putsWholeObjects(e fields.Entry) bool {
	return e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == "" &&
		slices.Contains([]string{f.options.FieldManager, f.options.PreviousFieldManager, "kapp"}, e.Manager)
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

// takeOverEarlierManagers makes the fields of the tool that deployed the object before ours, so
// that they cause no conflict and are removed when the manifest drops them. Once we apply the
// object, a new entry of such a tool is somebody's edit, and stays theirs.
func (a *apply) takeOverEarlierManagers() {
	adopting := a.change.input.adopting
	takingOver := adopting || slices.ContainsFunc(a.entries.Owning(a.labelPath()), a.putsWholeObjects)
	earlier := func(e fields.Entry) bool {
		switch {
		case e.Subresource != "" || e.Applies(a.options.FieldManager):
			return false
		case e.Manager == a.options.FieldManager || e.Manager == a.options.PreviousFieldManager:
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
	a.takeOwnership(absorbed, func(fields.Entry) bool { return false })
}

// ownSplitValues takes the parts of a value that we wrote while its CRD declared it atomic. When
// the CRD stops doing so, the server leaves the parts unowned, and would never remove them.
func (a *apply) ownSplitValues(ctx context.Context) error {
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
	all, err := schema.Fields(schema.WithoutInvalidFields(a.atOurVersion()))
	if err != nil {
		return nil //nolint:nilerr // an object that does not fit is for the apply to report
	}
	parts := fields.Select(all.Difference(a.entries.Union()), func(part fieldpath.Path) bool {
		return slices.ContainsFunc(whole, func(path fieldpath.Path) bool { return fields.Covers(path, part) && a.mayHaveWritten(ctx, path, part) })
	})
	if parts.Empty() {
		return nil
	}
	a.takeOwnership(parts, func(fields.Entry) bool { return false })
	if a.change.input.upcoming.redefines(manifest.Kind(a.body)) {
		a.change.Accuracy = Unverified
	}
	return nil
}

// mayHaveWritten reports whether an unowned part may be ours. Where the manifest has the value
// empty, only the last manifest tells our part from a default.
func (a *apply) mayHaveWritten(ctx context.Context, whole, part fieldpath.Path) bool {
	if value, _ := fields.Get(a.body.Object, whole); !fields.IsEmpty(value) {
		return true
	}
	previous := a.previous(ctx, a.change)
	return previous != nil && fields.Has(previous.Object, part)
}

// takeOwnership adds fields to our entry, and removes them from the entries that pass a test.
func (a *apply) takeOwnership(set *fieldpath.Set, from func(fields.Entry) bool) {
	a.entries = a.entries.Move(set, from, a.options.FieldManager, a.body.GetAPIVersion())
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

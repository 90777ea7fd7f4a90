package diff

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/fields"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// The managers under which the server files fields whose owner it has forgotten.
const (
	beforeFirstApply = "before-first-apply"
	ancientChanges   = "ancient-changes"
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

// isRestorer reports whether an entry holds fields of ours mixed with other
// people's. Whoever owns the app's label without being us has put the whole
// object back from a backup.
func (a *apply) isRestorer(e fields.Entry) bool {
	if e.Manager == beforeFirstApply || e.Manager == ancientChanges {
		return true
	}
	return !a.change.input.Adopting && e.Set.Has(a.labelPath()) && !a.putsWholeObjects(e) &&
		e.Manager != a.settings.Manager && e.Manager != a.settings.PreviousManager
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

// recoverLost takes back the fields of the last deployed manifest after a restore
// has lost their ownership. The rest may be anybody's, and stays where it is.
func (a *apply) recoverLost(ctx context.Context) error {
	tracked := len(a.stored) > 0
	// The server drops an entry whose API version it no longer knows, and leaves its fields to nobody.
	dropped := !a.change.input.Adopting && len(a.stored.Owning(a.labelPath())) == 0
	if a.stored.Applied(a.settings.Manager).Has(a.labelPath()) || tracked && !dropped && !slices.ContainsFunc(a.entries, a.isRestorer) {
		return nil
	}
	schema, err := a.schema(ctx, a.change)
	if err != nil {
		return err
	}
	if !tracked {
		// The first apply would do the same, too late for us to edit the entry.
		all, err := schema.Fields(a.change.Live)
		if err != nil {
			return err
		}
		entry := metav1.ManagedFieldsEntry{Manager: beforeFirstApply, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: a.body.GetAPIVersion()}
		a.entries = fields.Entries{{ManagedFieldsEntry: entry, Set: all}}
	}

	previous := a.previous(ctx, a.change)
	var lost *fieldpath.Set
	if previous != nil {
		lost, _ = schema.Fields(previous)
	}
	if lost == nil {
		a.settings.Warn(a.change.Desired.Errorf("its field ownership was lost and its last manifest is unknown: fields that earlier manifests set will not be removed").Error())
		previous = a.body
		if lost, err = schema.Fields(previous); err != nil {
			return err
		}
	}
	for _, key := range []string{names.Identity, names.Original, names.OriginalDiffMD5, names.KubectlLastApplied} {
		lost.Insert(annotationPath(key))
	}
	restored := a.entries.Where(a.isRestorer)
	unowned := fields.Select(lost.Difference(a.entries.Union()), func(path fieldpath.Path) bool { return fields.Has(a.change.Live.Object, path) })
	a.claim(fields.Select(lost.Intersection(restored.Union()).Union(unowned), func(path fieldpath.Path) bool {
		// A shared field that differs from what we wrote was somebody else's at the backup.
		return !a.rules.at(path, nil).policy.keepsLive() || satisfiedAt(a.change.Live, previous, path)
	}), func(e fields.Entry) bool { return slices.Contains(restored.Managers(), e.Manager) })
	return nil
}

// previous returns the manifest that was last deployed, as it would be applied, or nil.
func (f *Factory) previous(ctx context.Context, c *Change) *resources.Object {
	previous := f.settings.Previous(ctx, c.Desired.Key())
	if previous == nil {
		if previous = lastApplied(c.Live); previous == nil || normalize.Input(previous) != nil {
			return nil
		}
	}
	previous = f.view(previous)
	previous.SetAPIVersion(c.Desired.GetAPIVersion())
	normalize.ForApply(previous)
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

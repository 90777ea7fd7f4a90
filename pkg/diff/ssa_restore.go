package diff

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// The managers under which the server files fields whose owner it has forgotten.
const (
	beforeFirstApply = "before-first-apply"
	ancientChanges   = "ancient-changes"
)

// isRestorer reports whether an entry mixes our fields with other managers'. That happens when a
// backup tool creates the whole object again, and so comes to own even the app's label.
func (a *apply) isRestorer(e fields.Entry) bool {
	if e.Manager == beforeFirstApply || e.Manager == ancientChanges {
		return true
	}
	return !a.change.input.adopting && e.Set.Has(a.labelPath()) && !a.putsWholeObjects(e) &&
		e.Manager != a.options.FieldManager && e.Manager != a.options.PreviousFieldManager
}

// ownershipLost reports whether the object's entries no longer say which fields we wrote.
func (a *apply) ownershipLost() bool {
	if a.stored.Applied(a.options.FieldManager).Has(a.labelPath()) {
		return false
	}
	// The server drops an entry whose API version it no longer knows, and leaves its fields to nobody.
	dropped := !a.change.input.adopting && len(a.stored.Owning(a.labelPath())) == 0
	return dropped || len(a.stored) == 0 || slices.ContainsFunc(a.entries, a.isRestorer)
}

// recoverLost takes back the fields of the last deployed manifest after a restore has lost their
// ownership. Any other field may be another manager's, so it stays with its present owner.
func (a *apply) recoverLost(ctx context.Context) error {
	if !a.ownershipLost() {
		return nil
	}
	live := a.change.Live
	schema, err := a.schema(ctx, a.change)
	if err != nil {
		return err
	}
	all, err := schema.Fields(schema.WithoutInvalidFields(a.atOurVersion()))
	if err != nil {
		return err
	}
	if len(a.stored) == 0 {
		// The server would add this entry during the apply, which is too late for us to take fields out of it.
		entry := metav1.ManagedFieldsEntry{Manager: beforeFirstApply, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: a.body.GetAPIVersion()}
		a.entries = fields.Entries{{ManagedFieldsEntry: entry, Set: all}}
	}
	previous := a.previous(ctx, a.change)
	if previous == nil {
		a.options.Warn(a.change.Desired.Errorf("its field ownership was lost and its last manifest is unknown: fields that earlier manifests set will not be removed").Error())
		previous = a.body
	}

	restorers := a.entries.Where(a.isRestorer)
	restored := func(e fields.Entry) bool { return slices.Contains(restorers.Managers(), e.Manager) }
	isDefault := a.defaultsOf(ctx, previous)
	lost := fields.Select(restorers.Union().Union(all.Difference(a.entries.Union())), func(path fieldpath.Path) bool {
		if a.rules.at(path, nil).policy.keepsLive() {
			// A shared field that differs from what we wrote was somebody else's at the backup.
			return satisfiedAt(live, previous, path)
		}
		return fields.Has(previous.Object, path) || historyAnnotationPaths.Has(path) || isDefault(path)
	})
	a.takeOwnership(lost, restored)
	return nil
}

var historyAnnotationPaths = fieldpath.NewSet(
	annotationPath(names.Identity), annotationPath(names.Original), annotationPath(names.OriginalDiffMD5), annotationPath(names.KubectlLastApplied),
)

// defaultsOf returns a test for the live values that the server itself adds to a manifest. If the
// backup tool kept them, a later manifest that sets one would conflict, and the block around them
// could never be removed.
func (a *apply) defaultsOf(ctx context.Context, manifest *resources.Object) func(fieldpath.Path) bool {
	sent, defaulted, err := a.tryPut(ctx, a.change, manifest)
	return func(path fieldpath.Path) bool {
		return err == nil && fields.Has(defaulted.Object, path) && !fields.Has(sent.Object, path) && fields.Same(a.change.Live.Object, defaulted.Object, path)
	}
}

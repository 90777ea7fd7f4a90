package diff

import (
	"context"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// apply is the server-side apply of one existing object, as it is worked out.
type apply struct {
	*Factory
	change *Change
	body   *resources.Object

	// declared are the object's field rules, and kept the paths that rebase rules
	// copy from the live object. rules is both, resolved to paths.
	declared []config.FieldRule
	kept     []fieldpath.Path
	rules    rules

	// stored is the live managedFields, and entries what they must be before the apply.
	stored, entries fields.Entries
	// remove lists the live fields that a patch must remove before the apply.
	remove []fieldpath.Path
	// pinned means that the body holds copies of live values, so it is only right for this resourceVersion.
	pinned bool
}

func (f *Factory) newApply(c *Change) *apply {
	return &apply{Factory: f, change: c, declared: f.rulesOf(c), kept: f.keptByRebase(c)}
}

func (a *apply) hasPolicies() bool { return len(a.declared)+len(a.kept) > 0 }

// applyBody returns a manifest as it is applied.
func (f *Factory) applyBody(ctx context.Context, c *Change, desired *resources.Object) (*resources.Object, error) {
	body := f.view(desired).Clone()
	normalize.ForApply(body)
	manifest.SetAnnotation(body, names.Identity, manifest.Identity(body))
	if gvk := body.GroupVersionKind(); !manifest.BuiltIn(gvk.Group) && normalize.HasNull(body.Object) {
		crd, err := f.crd(ctx, c)
		if err != nil {
			return nil, err
		}
		normalize.NullsBySchema(body.Object, openAPISchema(crd, gvk))
	}
	return body, nil
}

// resolveOwnership works out, once, the body, which manager must own which fields before the
// apply, and which fields the body leaves to other managers.
func (a *apply) resolveOwnership(ctx context.Context) (err error) {
	if a.rules != nil {
		return nil
	}
	if a.body, err = a.applyBody(ctx, a.change, a.change.Desired); err != nil {
		return err
	}
	if a.stored, err = fields.Decode(a.change.Live); err != nil {
		return err
	}
	if a.entries, err = a.migrateEntryVersions(ctx, a.change, a.stored); err != nil {
		return err
	}
	if a.rules, err = a.resolveRules(a.change, a.declared, a.kept, a.entries.Union()); err != nil {
		return err
	}
	a.takeOverEarlierManagers(ctx)
	if err := a.ownSplitValues(ctx); err != nil {
		return err
	}
	if err := a.recoverLost(ctx); err != nil {
		return err
	}
	a.takeBackHotfixes(ctx)
	a.leaveToOthers(ctx)
	a.release()
	a.updatePolicyTypes()
	return nil
}

func (a *apply) ours() *fieldpath.Set { return a.entries.Applied(a.options.FieldManager) }

// others returns the entries of everybody but deployer.
func (a *apply) others() fields.Entries {
	return a.entries.Where(func(e fields.Entry) bool {
		return !e.Applies(a.options.FieldManager) && !e.Applies(names.ReleasedManager)
	})
}

// staying returns the fields that our apply cannot remove: other managers', and those that we
// released.
func (a *apply) staying() *fieldpath.Set {
	return a.others().Union().Union(a.entries.Applied(names.ReleasedManager))
}

// edited reports whether the live object needs a patch before the apply.
func (a *apply) edited() bool { return !a.entries.Equal(a.stored) || len(a.remove) > 0 }

// atOurVersion returns the live object under the body's API version, which the server may not serve yet.
func (a *apply) atOurVersion() *resources.Object {
	live := manifest.Shallow(a.change.Live)
	live.SetAPIVersion(a.body.GetAPIVersion())
	return live
}

func (a *apply) ownershipPatch() *write.Ownership {
	if !a.edited() {
		return nil
	}
	live := a.atOurVersion()
	patch := &write.Ownership{Live: live, Entries: a.entries}
	for _, path := range a.remove {
		repair := cluster.Operation{Op: "remove", Path: fields.Pointer(live.Object, path)}
		// A value of the wrong type may be a required one, so the new one takes its place.
		if repair.Value, _ = fields.Get(a.body.Object, path); repair.Value != nil {
			repair.Op = "replace"
		}
		patch.Repairs = append(patch.Repairs, repair)
	}
	return patch
}

func (a *apply) requests() *write.Requests {
	requests := &write.Requests{Body: manifest.Shallow(a.body), Apply: true, Options: a.writeOptions(), Ownership: a.ownershipPatch()}
	// The server's force is all or nothing. The resourceVersion limits it to the
	// conflicts that were reviewed, and the uid keeps a deleted object deleted.
	requests.Options.Force = slices.ContainsFunc(a.change.Conflicts, func(c Conflict) bool { return c.Forced })
	requests.Body.SetUID(a.change.Live.GetUID())
	if requests.Options.Force || a.pinned {
		requests.Body.SetResourceVersion(a.change.Live.GetResourceVersion())
	}
	return requests
}

package planning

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
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// apply is the server-side apply of one existing object, as it is worked out.
type apply struct {
	*Factory
	change *Change
	body   *resources.Object

	declared []config.FieldRule
	kept     []fieldpath.Path
	rules    rules

	// stored is the live ownership, and entries what it must be before the apply.
	stored, entries fields.Entries
	// remove lists what has to go before the apply too.
	remove []fieldpath.Path
	// pinned means that the body only holds for this very version of the object.
	pinned bool
}

// planApply plans an update in SSA mode.
func (f *Factory) planApply(ctx context.Context, c *Change) error {
	a := f.newApply(c)
	current, err := a.digest(ctx)
	if err != nil {
		return err
	}
	if current != "" && current == c.input.Digest && !f.settings.DryRunAll {
		c.digest = current
		return nil
	}
	if err := a.settleOwnership(ctx); err != nil {
		return err
	}
	a.takeLiveSpelling()

	result, err := a.preview(ctx)
	if cluster.IsRefusal(err) {
		result, err = a.yieldToRivals(ctx, result, err)
	}
	if cluster.IsRefusal(err) || err == nil && a.leavesNull(result) {
		result, err = a.clearLeftovers(ctx, result, err)
	}
	if cluster.IsRefusal(err) {
		merged, mergeErr := a.merge(ctx, true)
		if mergeErr != nil {
			return cluster.Says(err)
		}
		return f.probe(ctx, c, f.guess(ctx, c, merged), err)
	} else if err != nil {
		return cluster.Says(err)
	}
	entries, err := fields.Decode(result)
	if err != nil {
		return err
	}
	c.Write = a.requests()
	// Without a write, a field that we have come to own would never be removed.
	f.compare(c, result, a.edited() || !entries.Applied(f.settings.Manager).Equals(a.ours()))
	switch {
	case c.Op == diff.Update && result.GetResourceVersion() != c.Live.GetResourceVersion():
		return errMoved
	case c.Op == diff.Noop && c.Accuracy == "":
		c.digest = current
	}
	return nil
}

func (f *Factory) newApply(c *Change) *apply {
	return &apply{Factory: f, change: c, declared: f.declaredRules(c.Desired), kept: f.config.PrefersExisting(c.Desired, c.Live)}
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

// settleOwnership works out, once, the body, who must own what before the
// apply, and what the body leaves to others.
func (a *apply) settleOwnership(ctx context.Context) (err error) {
	if a.rules != nil {
		return nil
	}
	if a.body, err = a.applyBody(ctx, a.change, a.change.Desired); err != nil {
		return err
	}
	if a.stored, err = fields.Decode(a.change.Live); err != nil {
		return err
	}
	if a.entries, err = a.relabel(ctx, a.change, a.stored); err != nil {
		return err
	}
	if a.rules, err = a.resolveRules(a.change, a.declared, a.kept, a.entries.Union()); err != nil {
		return err
	}
	a.absorb()
	if err := a.claimSplitValues(ctx); err != nil {
		return err
	}
	if err := a.recoverLost(ctx); err != nil {
		return err
	}
	a.leaveToOthers(ctx)
	a.release()
	a.deriveDirections()
	return nil
}

func (a *apply) ours() *fieldpath.Set { return a.entries.Applied(a.settings.Manager) }

// others returns the entries of everybody but deployer.
func (a *apply) others() fields.Entries {
	return a.entries.Where(func(e fields.Entry) bool { return !e.Applies(a.settings.Manager) && !e.Applies(releasedManager) })
}

// staying returns the fields that no apply of ours removes: other managers', and those handed over.
func (a *apply) staying() *fieldpath.Set {
	return a.others().Union().Union(a.entries.Applied(releasedManager))
}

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
	requests.Options.Force = slices.ContainsFunc(a.change.Conflicts, func(c diff.Conflict) bool { return c.Forced })
	requests.Body.SetUID(a.change.Live.GetUID())
	if requests.Options.Force || a.pinned {
		requests.Body.SetResourceVersion(a.change.Live.GetResourceVersion())
	}
	return requests
}

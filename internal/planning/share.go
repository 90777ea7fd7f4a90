package planning

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// releasedManager holds the fields that deployer has handed over, until their
// new owner changes them. A field without any owner is pruned with its parent.
const releasedManager = "deployer-released"

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

// leaveToOthers takes the yielded and create-only fields out of the body.
func (a *apply) leaveToOthers(ctx context.Context) {
	if !slices.ContainsFunc(a.rules, func(r rule) bool { return r.policy.keepsLive() }) {
		return
	}
	live, written := a.change.Live, a.body.Clone()
	known, ours, others := a.entries.Union(), a.ours(), a.others()
	leaves := fields.Paths(known.Leaves())
	for _, leaf := range leaves {
		owners := others.Owning(leaf).Managers()
		value, _ := fields.Get(live.Object, leaf)
		policy := a.rules.at(leaf, owners).policy
		// Owning an empty map is no claim on what goes into it.
		theirs := len(owners) > 0 && !reflect.DeepEqual(value, map[string]any{})
		keep := policy == createOnly || policy == yield && theirs && (!ours.Has(leaf) || !satisfiedAt(live, written, leaf))
		if inner := a.rules.inside(leaf); len(inner) > 0 && fields.Has(written.Object, leaf) {
			a.blendAtomic(ctx, leaf, keep, inner, written)
		} else if keep {
			fields.Omit(a.body.Object, leaf)
		}
	}
	for _, r := range a.rules {
		if r.policy != createOnly || !fields.Has(live.Object, r.path) || len(a.rules.inside(r.path)) > 0 || a.rules.at(r.path, r.managers).policy != createOnly {
			continue
		}
		// What is left here is unowned, or has been removed from the live value since.
		if !slices.ContainsFunc(leaves, func(leaf fieldpath.Path) bool { return len(leaf) < len(r.path) && fields.Covers(leaf, r.path) }) {
			fields.Omit(a.body.Object, r.path)
		}
	}
}

// blendAtomic follows the rules inside a value that the server only owns as a
// whole. Leaving a part out would delete it, so the body takes its live value.
func (a *apply) blendAtomic(ctx context.Context, atomic fieldpath.Path, keep bool, inner rules, written *resources.Object) {
	live, owners := a.change.Live, a.others().Owning(atomic).Managers()
	if keep {
		fields.Copy(a.body.Object, live.Object, atomic)
	}
	for _, r := range inner {
		switch {
		case !r.holdsFor(owners) || satisfiedAt(live, written, r.path):
		case !r.policy.keepsLive(), r.policy == yield && len(owners) == 0 && a.lastWrote(ctx, r.path):
			fields.Copy(a.body.Object, written.Object, r.path)
		default:
			fields.Copy(a.body.Object, live.Object, r.path)
		}
	}
	a.pinned = true
}

// lastWrote reports whether the live value is the last manifest's. After we
// have changed the rest of an atomic value, that is all that shows whose the part is.
func (a *apply) lastWrote(ctx context.Context, path fieldpath.Path) bool {
	previous := a.previous(ctx, a.change)
	return previous != nil && (satisfiedAt(a.change.Live, previous, path) || !fields.Has(previous.Object, path) && !fields.Has(a.change.Live.Object, path))
}

// release hands over the fields that the body drops but that must keep their
// value, and takes back the released ones that it has again.
func (a *apply) release() {
	inBody := func(path fieldpath.Path) bool { return fields.Has(a.body.Object, path) }
	a.claim(fields.Select(a.entries.Applied(releasedManager), inBody), func(e fields.Entry) bool { return e.Applies(releasedManager) })

	others := a.others().Union()
	released := fields.Select(a.ours(), func(path fieldpath.Path) bool { return !inBody(path) && !others.Has(path) && a.mustStay(path) })
	a.entries = a.entries.Move(released, func(e fields.Entry) bool { return e.Applies(a.settings.Manager) }, releasedManager, a.body.GetAPIVersion())
	for _, path := range fields.Paths(released.Leaves()) {
		a.change.Notes = append(a.change.Notes, fmt.Sprintf("hands over %s, which keeps its live value", path))
	}
}

func (a *apply) mustStay(path fieldpath.Path) bool {
	desired := a.change.Desired.Object
	switch r := a.rules.at(path, nil); {
	case r.policy.keepsLive() && !fields.Has(desired, fields.EnclosingItem(r.path[:len(r.path)-1])):
		return false // it goes with its list item
	case r.policy == createOnly:
		return true
	case r.policy == yield:
		return !fields.Has(desired, r.path)
	}
	return path.Equals(replicasPath) && isScaled(a.change.Live)
}

// isScaled reports whether a workload has other than the default replicas. They
// leave a manifest for an autoscaler, never in order to fall to one.
func isScaled(live *resources.Object) bool {
	kind := manifest.Kind(live)
	count, _ := fields.Get(live.Object, replicasPath)
	return count != int64(1) && (kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.ReplicaSet)
}

// takeLiveSpelling avoids a conflict over 0.5 against 500m: the server looks
// for conflicts before it rewrites values.
func (a *apply) takeLiveSpelling() {
	for _, leaf := range fields.Paths(a.others().Union().Leaves()) {
		if value, _ := fields.Get(a.change.Live.Object, leaf); fields.IsScalar(value) && satisfiedAt(a.change.Live, a.body, leaf) {
			fields.Copy(a.body.Object, a.change.Live.Object, leaf)
		}
	}
}

// Handover returns the edit that gives up what a write had to set but must not
// keep: create-only fields, and the replicas of a replacement. It may be nil.
func (f *Factory) Handover(ctx context.Context, c *Change, stored *resources.Object) (*write.Ownership, error) {
	a := f.newApply(f.after(c, stored))
	if f.mode != diff.SSA || !a.hasPolicies() && !c.Replace {
		return nil, nil
	}
	if err := a.settleOwnership(ctx); err != nil {
		return nil, err
	}
	return a.ownershipPatch(), nil
}

// after returns the change that the next deploy of the same manifest would start from.
func (f *Factory) after(c *Change, stored *resources.Object) *Change {
	return &Change{Change: diff.Change{Desired: c.Desired, Live: stored}, input: Input{Upcoming: c.input.Upcoming}}
}

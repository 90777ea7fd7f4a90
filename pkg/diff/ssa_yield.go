package diff

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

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
		policy := a.rules.at(leaf, owners).policy
		// A manager that owns an empty map does not own the keys that are added to it.
		theirs := len(owners) > 0 && !reflect.DeepEqual(fields.Value(live.Object, leaf), map[string]any{})
		keep := policy == createOnly || policy == yield && theirs && (!ours.Has(leaf) || !satisfiedAt(live, written, leaf))
		if inner := a.rules.inside(leaf); len(inner) > 0 && fields.Has(written.Object, leaf) {
			a.mergeAtomic(ctx, leaf, keep, inner, written)
		} else if keep {
			fields.Omit(a.body.Object, leaf)
		}
	}
	for _, r := range a.rules {
		if r.policy != createOnly || !fields.Has(live.Object, r.path) || len(a.rules.inside(r.path)) > 0 || a.rules.at(r.path, r.managers).policy != createOnly {
			continue
		}
		// The loop above saw only owned fields. This covers unowned ones, and keys that the live value has lost.
		if !slices.ContainsFunc(leaves, func(leaf fieldpath.Path) bool { return len(leaf) < len(r.path) && fields.Covers(leaf, r.path) }) {
			fields.Omit(a.body.Object, r.path)
		}
	}
	a.leaveUnowned(known, leaves)
}

// leaveUnowned takes out of the body the yielded fields that have a live value and no manager. The
// server records none when the scale subresource changes replicas that no manifest has set.
func (a *apply) leaveUnowned(known *fieldpath.Set, leaves []fieldpath.Path) {
	live := a.change.Live.Object
	for _, r := range a.rules {
		if r.policy != yield {
			continue
		}
		for _, path := range append(fields.ChangedBelow(live, a.body.Object, r.path), r.path) {
			path = fields.Keyed(live, path, known)
			owned := slices.ContainsFunc(leaves, func(leaf fieldpath.Path) bool { return fields.Covers(leaf, path) || fields.Covers(path, leaf) })
			if value, _ := fields.Get(live, path); !owned && holdsValue(value) && a.rules.at(path, nil).policy == yield && len(a.rules.inside(path)) == 0 {
				fields.Omit(a.body.Object, path)
			}
		}
	}
}

// holdsValue is false for the empty maps that the server makes up, such as a container's resources.
func holdsValue(value any) bool { return fields.IsScalar(value) || !fields.IsEmpty(value) }

// mergeAtomic follows the field rules inside an atomic value, which the server owns and replaces
// only as a whole. Leaving a part out would delete it, so the body takes its live value.
func (a *apply) mergeAtomic(ctx context.Context, atomic fieldpath.Path, keep bool, inner rules, written *resources.Object) {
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

// lastWrote reports whether the live value at a path is the last manifest's. Inside an atomic
// value managedFields cannot say who wrote a part, so this is the only evidence.
func (a *apply) lastWrote(ctx context.Context, path fieldpath.Path) bool {
	previous := a.previous(ctx, a.change)
	return previous != nil && (satisfiedAt(a.change.Live, previous, path) || !fields.Has(previous.Object, path) && !fields.Has(a.change.Live.Object, path))
}

// release hands over the fields that the body drops but that must keep their
// value, and takes back the released ones that it has again.
func (a *apply) release() {
	inBody := func(path fieldpath.Path) bool { return fields.Has(a.body.Object, path) }
	a.takeOwnership(fields.Select(a.entries.Applied(names.ReleasedManager), inBody), func(e fields.Entry) bool { return e.Applies(names.ReleasedManager) })

	others := a.others().Union()
	// inBody comes last, since it searches each list on the path.
	released := fields.Select(a.ours(), func(path fieldpath.Path) bool { return a.mustStay(path) && !others.Has(path) && !inBody(path) })
	a.entries = a.entries.Move(released, func(e fields.Entry) bool { return e.Applies(a.options.FieldManager) }, names.ReleasedManager, a.body.GetAPIVersion())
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

// isScaled reports whether a workload has other than the default of one replica. When replicas
// leave its manifest, an autoscaler is meant to take over, so they must not fall back to one.
func isScaled(live *resources.Object) bool {
	kind := manifest.Kind(live)
	return fields.Value(live.Object, replicasPath) != int64(1) && (kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.ReplicaSet)
}

// takeLiveSpelling avoids a conflict between values that mean the same, such as 0.5 and 500m. The
// server looks for conflicts before it rewrites values.
func (a *apply) takeLiveSpelling() {
	for _, leaf := range fields.Paths(a.others().Union().Leaves()) {
		if value, _ := fields.Get(a.change.Live.Object, leaf); fields.IsScalar(value) && satisfiedAt(a.change.Live, a.body, leaf) {
			fields.Copy(a.body.Object, a.change.Live.Object, leaf)
		}
	}
}

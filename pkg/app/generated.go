package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/dependency"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// readGenerated gathers what the guard of a chart's generated values needs. A rollback
// and a drift check only bring back what ran before, and the release keeps what they drop.
func readGenerated(ctx context.Context, sc *scope, steps []*clusterapply.Step, prunedLater []resources.Key) (g guard.Generated, err error) {
	if r := sc.request; r.rollsBack() || r.drift || r.lenient || r.AllowSecretChanges {
		return g, nil
	}
	for _, key := range prunedLater {
		g.LaterPrunes = append(g.LaterPrunes, &clusterapply.Step{Change: deleteChange(sc, sc.live.objects[key])})
	}
	drawn := false
	if sc.release != nil {
		g.Regenerate, g.Rendered = sc.release.Regenerate, map[resources.Key][]chartstate.Generated{}
		for _, field := range sc.release.Generated {
			key := sc.placeRendered(field.Key())
			g.Rendered[key], drawn = append(g.Rendered[key], field), drawn || field.Drawn
		}
	}
	if g.Live, err = liveGenerated(ctx, sc, slices.Concat(steps, g.LaterPrunes)); err != nil || len(g.Live) == 0 && !drawn {
		return g, err
	}
	var existing, created []*resources.Object
	for _, step := range steps {
		if step.Op == diff.Create {
			created = append(created, step.Desired)
		} else if step.Live != nil && sc.live.objects[step.Live.Key()] == nil {
			existing = append(existing, step.Live)
		}
	}
	g.Users, g.NewUsers = usersOf(slices.Concat(sc.live.sorted(), existing)), usersOf(created)
	g.Claims, err = stayingClaims(ctx, sc, steps)
	return g, err
}

// usersOf returns, for each object that pods or operators read, the workloads and custom resources that name it.
func usersOf(objects []*resources.Object) map[resources.Key][]resources.Key {
	users := map[resources.Key][]resources.Key{}
	for _, o := range objects {
		// The pods of a workload say the same as it does.
		if kind := manifest.Kind(o); len(o.GetOwnerReferences()) == 0 && (manifest.PodSpecPath(kind) != nil || !manifest.BuiltIn(kind.Group)) {
			for key := range dependency.Named(o, true) {
				users[key] = append(users[key], o.Key())
			}
		}
	}
	return users
}

// placeRendered returns the key that a rendered object has in the plan.
func (sc *scope) placeRendered(key resources.Key) resources.Key {
	if kind, served := sc.live.kinds.Closest(key.GroupKind().WithVersion("")); served && !kind.Namespaced {
		key.Namespace = ""
	} else if mapped, err := sc.request.mapNamespace(key.Namespace, key.Namespace); err == nil {
		key.Namespace = mapped
	}
	return key
}

// liveGenerated returns the paths of the generated values in each Secret that loses a key.
func liveGenerated(ctx context.Context, sc *scope, steps []*clusterapply.Step) (map[resources.Key][]string, error) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool { return len(guard.LostKeys(step)) == 0 })
	if len(steps) == 0 {
		return nil, nil
	}
	last, err := sc.state.LastRelease(ctx)
	switch {
	case errors.Is(err, history.ErrDamaged) || errors.Is(err, chartstate.ErrDenied) || last == nil && sc.release != nil:
		// Without a record, the values themselves have to tell.
		last = &chartstate.Release{Values: cmp.Or(sc.release, &chartstate.Release{}).Values}
	case last == nil:
		return nil, err
	}
	generatedIn, paths := last.GeneratedIn(sc.app.ref.Name, sc.placeRendered), map[resources.Key][]string{}
	for _, step := range steps {
		if found := generatedIn(step.Live); len(found) > 0 {
			paths[step.Live.Key()] = found
		}
	}
	return paths, nil
}

// stayingClaims returns, for each of the app's workloads, the claims that exist and that the steps do not delete.
func stayingClaims(ctx context.Context, sc *scope, steps []*clusterapply.Step) (map[resources.Key][]string, error) {
	workloads, own, going := map[resources.Key]*resources.Object{}, sets.KeySet(sc.live.objects), sets.New[resources.Key]()
	for key, o := range sc.live.objects {
		if manifest.Deployed(o) {
			workloads[key] = o
		}
	}
	for _, step := range steps {
		key := step.Object().Key()
		if workloads[key] = step.Object(); step.Live != nil {
			own.Insert(key)
		}
		if guard.Destroys(step) {
			going.Insert(key)
		}
	}
	staying, listed := map[resources.Key][]string{}, map[string][]*resources.Object{}
	for key, o := range workloads {
		if going.Has(manifest.NamespaceKey(key.Namespace)) {
			continue
		}
		for claim := range dependency.Named(o, true) {
			// A claim from elsewhere may be empty, but one that the app has deployed has its data.
			if claim.GroupKind() == manifest.PersistentVolumeClaim && !going.Has(claim) && (own.Has(claim) || sc.live.objects[key] != nil && going.Has(key)) {
				staying[key] = append(staying[key], claim.Name)
			}
		}
		deletesClaims := going.Has(key) && manifest.String(o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
		if manifest.Kind(o) != manifest.StatefulSet || len(manifest.ClaimTemplates(o)) == 0 || deletesClaims {
			continue
		}
		if _, done := listed[key.Namespace]; !done {
			claims, err := sc.app.client.List(ctx, cluster.Query{Kind: claimKind, Namespace: key.Namespace})
			if cluster.IsDenied(err) && sc.live.objects[key] != nil {
				staying[key] = append(staying[key], "(which you may not list)")
				continue
			} else if err != nil && !cluster.IsDenied(err) {
				return nil, o.Errorf("listing its claims: %w", err)
			}
			listed[key.Namespace] = claims.Items
		}
		for _, claim := range listed[key.Namespace] {
			if templateOf(claim, o) != "" && !going.Has(claim.Key()) && !manifest.Terminating(claim) {
				staying[key] = append(staying[key], claim.GetName())
			}
		}
	}
	return staying, nil
}

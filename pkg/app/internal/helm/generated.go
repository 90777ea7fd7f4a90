// Package helm holds the rules that an app follows for Helm's sake: importing a release, a chart's crds/ folders,
// its generated values, and its stored hooks. It does not link Helm.
package helm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// Generated is what the guard of a chart's generated values is told of an app.
type Generated struct {
	App    string
	Client *cluster.Client
	State  *state.State
	// Release is the one to deploy, or nil.
	Release *chartstate.Release
	// Live are the app's objects.
	Live map[resources.Key]*resources.Object
	// Place returns the key that a rendered object has in the plan.
	Place func(resources.Key) resources.Key
}

// Read gathers what the guard needs to judge a plan's steps, and the prunes that it puts off.
func (a Generated) Read(ctx context.Context, steps, laterPrunes []*clusterapply.Step) (g guard.Generated, err error) {
	g.LaterPrunes = laterPrunes
	drawn := false
	if a.Release != nil {
		g.Regenerate, g.Rendered = a.Release.Regenerate, map[resources.Key][]chartstate.Generated{}
		for _, field := range a.Release.Generated {
			key := a.Place(field.Key())
			g.Rendered[key], drawn = append(g.Rendered[key], field), drawn || field.Drawn
		}
	}
	if g.Live, err = a.liveGenerated(ctx, slices.Concat(steps, g.LaterPrunes)); err != nil || len(g.Live) == 0 && !drawn {
		return g, err
	}
	var existing, created []*resources.Object
	for _, step := range steps {
		if step.Op == diff.Create {
			created = append(created, step.Desired)
		} else if step.Live != nil && a.Live[step.Live.Key()] == nil {
			existing = append(existing, step.Live)
		}
	}
	live := slices.SortedFunc(maps.Values(a.Live), func(x, y *resources.Object) int { return cmp.Compare(x.Key().String(), y.Key().String()) })
	g.Users, g.NewUsers = usersOf(slices.Concat(live, existing)), usersOf(created)
	g.Claims, err = a.stayingClaims(ctx, steps)
	return g, err
}

// usersOf returns, for each object that pods or operators read, the workloads and custom resources that name it.
func usersOf(objects []*resources.Object) map[resources.Key][]resources.Key {
	users := map[resources.Key][]resources.Key{}
	for _, o := range objects {
		// The pods of a workload say the same as it does.
		if len(o.GetOwnerReferences()) == 0 && (manifest.RunsPods(o) || !manifest.BuiltIn(manifest.Kind(o).Group)) {
			for key := range manifest.Named(o, true) {
				users[key] = append(users[key], o.Key())
			}
		}
	}
	return users
}

// liveGenerated returns the paths of the generated values in each Secret that loses a key.
func (a Generated) liveGenerated(ctx context.Context, steps []*clusterapply.Step) (map[resources.Key][]string, error) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool { return len(guard.LostKeys(step)) == 0 })
	if len(steps) == 0 {
		return nil, nil
	}
	last, err := a.State.LastRelease(ctx)
	switch {
	case errors.Is(err, history.ErrDamaged) || errors.Is(err, chartstate.ErrDenied) || last == nil && a.Release != nil:
		// Without a record, the values themselves have to tell.
		last = &chartstate.Release{Values: cmp.Or(a.Release, &chartstate.Release{}).Values}
	case last == nil:
		return nil, err
	}
	generatedIn, paths := last.GeneratedIn(a.App, a.Place), map[resources.Key][]string{}
	for _, step := range steps {
		if found := generatedIn(step.Live); len(found) > 0 {
			paths[step.Live.Key()] = found
		}
	}
	return paths, nil
}

// stayingClaims returns, for each of the app's workloads, the claims that exist and that the steps do not delete.
func (a Generated) stayingClaims(ctx context.Context, steps []*clusterapply.Step) (map[resources.Key][]string, error) {
	workloads, own, going := map[resources.Key]*resources.Object{}, sets.KeySet(a.Live), sets.New[resources.Key]()
	for key, o := range a.Live {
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
	staying := map[resources.Key][]string{}
	for key, o := range workloads {
		if going.Has(manifest.NamespaceKey(key.Namespace)) {
			continue
		}
		for claim := range manifest.Named(o, true) {
			// A claim from elsewhere may be empty, but one that the app has deployed has its data.
			if claim.GroupKind() == manifest.PersistentVolumeClaim && !going.Has(claim) && (own.Has(claim) || a.Live[key] != nil && going.Has(key)) {
				staying[key] = append(staying[key], claim.Name)
			}
		}
		made, err := a.claimsOfTemplates(ctx, o, going)
		if err != nil {
			return nil, o.Errorf("listing its claims: %w", err)
		} else if len(made) > 0 {
			staying[key] = append(staying[key], made...)
		}
	}
	return staying, nil
}

// claimsOfTemplates returns the claims that a StatefulSet has made and that are not going.
func (a Generated) claimsOfTemplates(ctx context.Context, o *resources.Object, going sets.Set[resources.Key]) (names []string, _ error) {
	if manifest.Kind(o) != manifest.StatefulSet || len(manifest.ClaimTemplates(o)) == 0 || going.Has(o.Key()) && manifest.DeletesClaims(o) {
		return nil, nil
	}
	claims, err := inventory.ClaimsOf(ctx, a.Client, o)
	switch {
	case cluster.IsDenied(err) && a.Live[o.Key()] != nil:
		return []string{"(which you may not list)"}, nil
	case cluster.IsDenied(err):
		return nil, nil
	}
	for _, claim := range claims {
		if claim.Made && !going.Has(claim.Key()) && !manifest.Terminating(claim.Object) {
			names = append(names, claim.GetName())
		}
	}
	return names, err
}

package appset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// Difference is how an app on a cluster would change if it became as in another environment.
type Difference struct {
	// Plan is only for reading. It has no steps if only the chart's version differs.
	*app.Plan
	// Context is the cluster that would change, and FromContext the one that it is compared with.
	Context, FromContext string
	// OnlyIn names the environment that has the app, if the other does not.
	OnlyIn string
}

// Compare returns the apps that differ between two environments, and asks no cluster. Each cluster of to is
// compared with from's of the same context, or else with from's first.
func Compare(ctx context.Context, from, to *Set) (differences []Difference, _ error) {
	for _, target := range to.Clusters {
		origin := from.Clusters[max(0, slices.IndexFunc(from.Clusters, func(c *Cluster) bool { return c.Context == target.Context }))]
		before := to.sides(ctx, target, func(*App) *app.Side { return nil })
		after := from.sides(ctx, origin, func(a *App) *app.Side {
			side, _ := before(counterpart(a, origin, target)) // Its error is reported with its own pair.
			return side
		})
		pairs := pairApps(origin, target, from.chosen(origin), to.chosen(target))
		found := make([]Difference, len(pairs))
		err := cluster.Each(pairs, func(i int, p pair) error {
			old, oldErr := before(p.to)
			next, err := after(p.from)
			if err = cmp.Or(oldErr, err); err != nil {
				return err
			}
			found[i] = Difference{Context: target.Context, FromContext: origin.Context}
			if old == nil {
				found[i].OnlyIn = from.Environment
			} else if next == nil {
				found[i].OnlyIn = to.Environment
			}
			found[i].Plan, err = app.CompareSides(old, next)
			return err
		})
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), cluster.First(err))
		}
		differences = append(differences, slices.DeleteFunc(found, func(d Difference) bool {
			return len(d.Steps) == 0 && d.Chart == d.PreviousChart && d.OnlyIn == ""
		})...)
	}
	return differences, nil
}

// pair is one app in two environments. Either may be nil.
type pair struct{ from, to *App }

func pairApps(origin, target *Cluster, from, to []*App) (pairs []pair) {
	for _, a := range from {
		pairs = append(pairs, pair{a, counterpart(a, origin, target)})
	}
	for _, a := range to {
		if !slices.ContainsFunc(pairs, func(p pair) bool { return p.to == a }) {
			pairs = append(pairs, pair{counterpart(a, target, origin), a})
		}
	}
	return pairs
}

// counterpart returns the app of the same name on another cluster, or nil. Among apps of one name, those of the same
// namespace belong together, and the rest pair up in the file's order.
func counterpart(a *App, own, other *Cluster) *App {
	has := func(c *Cluster, id string) int {
		return slices.IndexFunc(c.All, func(b *App) bool { return b.Ref.Name == a.Ref.Name && idOf(b.Ref) == id })
	}
	if i := has(other, idOf(a.Ref)); i >= 0 {
		return other.All[i]
	}
	unpaired := func(c, beside *Cluster) []*App {
		return slices.DeleteFunc(slices.Clone(c.All), func(b *App) bool { return b.Ref.Name != a.Ref.Name || has(beside, idOf(b.Ref)) >= 0 })
	}
	if i, others := slices.Index(unpaired(own, other), a), unpaired(other, own); i < len(others) {
		return others[i]
	}
	return nil
}

// sides returns a function that renders an app of a cluster once, after those that it needs. It gives nil for nil.
func (s *Set) sides(ctx context.Context, c *Cluster, otherSide func(*App) *app.Side) func(*App) (*app.Side, error) {
	renders := map[string]func() (*app.Side, error){}
	for _, a := range c.All {
		renders[idOf(a.Ref)] = sync.OnceValues(func() (*app.Side, error) {
			var earlier []*resources.Object
			for _, need := range a.Needs {
				side, _ := renders[need]() // If it is compared too, its error is reported there.
				earlier = append(earlier, side.Objects()...)
			}
			name := fmt.Sprintf("app %s in %s", a.Ref.Name, s.Environment)
			side, err := app.RenderSide(ctx, a.Ref, a.Input(earlier).Source, otherSide(a), func(text string) { s.warn(name + ": " + text) })
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return side, nil
		})
	}
	return func(a *App) (*app.Side, error) {
		if a == nil {
			return nil, nil
		}
		return renders[idOf(a.Ref)]()
	}
}

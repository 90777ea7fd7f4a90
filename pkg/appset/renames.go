package appset

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// followRenames finds the apps that have left only by name. It marks each one's successor among the
// chosen apps, and returns those that have really left.
func followRenames(ctx context.Context, chosen, left []*AppPlan, options app.PlanOptions) (gone []*AppPlan, _ error) {
	for _, olds := range byCluster(left) {
		c := olds[0].cluster
		news := slices.DeleteFunc(slices.Clone(chosen), func(a *AppPlan) bool { return a.cluster.id != c.id || c.members.Has(a.id) })
		if err := markSuccessors(ctx, olds, news, options); err != nil {
			return nil, c.named(err)
		}
		gone = append(gone, slices.DeleteFunc(olds, func(old *AppPlan) bool {
			return slices.ContainsFunc(news, func(a *AppPlan) bool { return a.renamedFrom == old.id })
		})...)
	}
	return gone, nil
}

// markSuccessors works on the apps of one cluster. It fails where it cannot tell whether an app was
// renamed, and a wrong guess would discard generated values or give them to another app.
func markSuccessors(ctx context.Context, left, added []*AppPlan, options app.PlanOptions) error {
	news, err := outlinesOf(added, func(a *AppPlan, target *app.App) (*app.Outline, error) {
		o, err := target.OutlineNew(ctx, a.spec.Input(nil), options)
		if o == nil || o.InputErr == nil {
			return o, err
		}
		// Its plan may fare better, since that knows what the apps before it bring.
		if !slices.ContainsFunc(left, func(old *AppPlan) bool { return stateNamespace(old.App) == stateNamespace(a.App) }) {
			return nil, nil
		}
		return nil, fmt.Errorf("app '%s' may be the new name of an app that has left, and cannot be rendered to find out: %w", a.App.Name, o.InputErr)
	})
	if err != nil || len(news) == 0 {
		return err
	}
	olds, err := outlinesOf(left, func(a *AppPlan, target *app.App) (*app.Outline, error) {
		o, err := target.Outline(ctx)
		if err != nil {
			return nil, fmt.Errorf("app '%s': %w", a.App.Name, err)
		}
		return o, nil
	})
	if err != nil {
		return err
	}
	renamed, unclear := pairRenames(olds, news)
	var found refusal.List
	for _, old := range olds {
		old.app.succeeded = renamed[old] != nil || slices.ContainsFunc(news, func(o *outline) bool { return old.shared(o) > 0 })
		if to := renamed[old]; to != nil {
			to.app.renamedFrom = old.app.id
		} else if to := unclear[old]; to != nil && old.HasGeneratedValues() && !options.AllowDataLoss {
			found.Addf(resources.Key{}, "'%s' would be deleted with its generated values, and '%s' may be the same app", old.app.App.Name, to.app.App.Name)
		}
	}
	return found.Refuse(refusal.GeneratedValue, "It is unclear whether an app was renamed",
		"To rename it, change one name at a time and leave its values as they are, or run 'deployer rename' first.\nIf it is another app, pass %s.", option.AllowDataLoss)
}

// outline is an app's outline, made ready for comparing.
type outline struct {
	*app.Outline
	app        *AppPlan
	objects    sets.Set[resources.Key]
	namespaces sets.Set[string]
}

// outlinesOf leaves out the apps for which read returns nil.
func outlinesOf(apps []*AppPlan, read func(*AppPlan, *app.App) (*app.Outline, error)) ([]*outline, error) {
	outlines := make([]*outline, len(apps))
	err := cluster.Each(apps, func(i int, a *AppPlan) error {
		// The app warns of nothing here, since its plan will.
		target, err := app.On(a.cluster.Conn, a.App, nil)
		if err != nil {
			return err
		}
		o, err := read(a, target)
		if o != nil {
			outlines[i] = newOutline(a, o)
		}
		return err
	})
	return slices.DeleteFunc(outlines, func(o *outline) bool { return o == nil }), err
}

func newOutline(a *AppPlan, of *app.Outline) *outline {
	o := &outline{of, a, sets.New[resources.Key](), sets.New[string]()}
	// Unrelated apps often have the same Namespace or CRD, so those count only in an app that has nothing else.
	containers := sets.New[resources.Key]()
	for _, object := range of.Objects {
		if key, _ := manifest.BaseKey(object.Key()); manifest.Kind(object) == manifest.Namespace || manifest.Kind(object) == manifest.CRD {
			containers.Insert(key)
		} else {
			o.objects.Insert(key)
			o.namespaces.Insert(key.Namespace)
		}
	}
	if len(o.objects) == 0 {
		o.objects = containers
	}
	return o
}

func (o *outline) shared(other *outline) (count int) {
	for key := range o.objects {
		if other.objects.Has(key) {
			count++
		}
	}
	return count
}

// likeness ranks the signs that two apps are the same.
type likeness int

const (
	unlike likeness = iota
	// sameChart is no proof: one tenant may go as another comes.
	sameChart
	// sameValues recognises a chart whose objects are named after its release.
	sameValues
	someObjects
	mostObjects
)

func (o *outline) likenessTo(added *outline) likeness {
	switch shared := o.shared(added); {
	case 2*shared > len(o.objects):
		return mostObjects
	case !o.SameChart(added.Outline) || !o.namespaces.Equal(added.namespaces):
		return unlike
	case shared > 0:
		return someObjects
	case o.SameValues(added.Outline):
		return sameValues
	}
	return sameChart
}

// pairRenames pairs the apps that are more like each other than either is like a third. For an old
// app that stays without a pair, unclear has a new one that is like it, if there is any.
func pairRenames(olds, news []*outline) (renamed, unclear map[*outline]*outline) {
	candidates := map[likeness][][2]*outline{}
	for _, old := range olds {
		for _, added := range news {
			if level := old.likenessTo(added); level != unlike {
				candidates[level] = append(candidates[level], [2]*outline{old, added})
			}
		}
	}
	renamed, unclear = map[*outline]*outline{}, map[*outline]*outline{}
	paired, rivals := sets.New[*outline](), map[*outline]int{}
	for level := mostObjects; level > unlike; level-- {
		open := slices.DeleteFunc(candidates[level], func(pair [2]*outline) bool { return paired.HasAny(pair[:]...) })
		for _, pair := range open {
			rivals[pair[0]]++
			rivals[pair[1]]++
		}
		for _, pair := range open {
			if level > sameChart && rivals[pair[0]] == 1 && rivals[pair[1]] == 1 {
				renamed[pair[0]] = pair[1]
				paired.Insert(pair[:]...)
			} else {
				unclear[pair[0]] = pair[1]
			}
		}
	}
	return renamed, unclear
}

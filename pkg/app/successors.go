package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Addition is an app that has been added to a set of apps, with its input.
type Addition struct {
	App   *App
	Input Input
}

// Succession says what becomes of an app that has left a set of apps.
type Succession struct {
	// RenamedTo is the added app that is this one under a new name, or nil. It is to be planned with RenamedFrom.
	RenamedTo *App
	// HandsOver means that an added app has some of its objects.
	HandsOver bool
}

// FindSuccessors tells, for each app that has left, whether it comes back under a new name. All apps are on one
// cluster. It fails where it cannot tell, and a wrong guess would discard generated values or give them to another app.
func FindSuccessors(ctx context.Context, left []*App, added []Addition, options PlanOptions) ([]Succession, error) {
	r, err := newRequest(options, planTime())
	if err != nil {
		return nil, err
	}
	successions := make([]Succession, len(left))
	news, err := outlineAdded(ctx, r, added, left)
	if err != nil || len(news) == 0 {
		return successions, err
	}
	olds := make([]*outline, len(left))
	if err := cluster.Each(left, func(i int, a *App) (err error) {
		olds[i], err = a.outlineDeployed(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	renamed, unclear := pairRenames(olds, news)
	var found refusal.List
	for i, old := range olds {
		successions[i].HandsOver = slices.ContainsFunc(news, func(o *outline) bool { return old.shared(o) > 0 })
		if to := renamed[old]; to != nil {
			successions[i].RenamedTo = to.app
		} else if to := unclear[old]; to != nil && old.release != nil && old.release.Essential() && !r.AllowDataLoss {
			found.Addf(resources.Key{}, "'%s' would be deleted with its generated values, and '%s' may be the same app", old.app.ref.Name, to.app.ref.Name)
		}
	}
	return successions, found.Refuse(refusal.GeneratedValue, "It is unclear whether an app was renamed",
		"To rename it, change one name at a time and leave its values as they are, or run 'deployer rename' first.\nIf it is another app, pass %s.", option.AllowDataLoss)
}

// outline is what an app is recognised by, whatever its name.
type outline struct {
	app        *App
	objects    sets.Set[resources.Key]
	namespaces sets.Set[string]
	// release is nil for an app without a chart.
	release *chartstate.Release
}

func newOutline(a *App, r *request, objects []*resources.Object, release *chartstate.Release) *outline {
	o := &outline{a, sets.New[resources.Key](), sets.New[string](), release}
	// Unrelated apps often have the same Namespace or CRD, so those count only in an app that has nothing else.
	containers := sets.New[resources.Key]()
	for _, object := range objects {
		switch key, _ := manifest.BaseKey(object.Key()); {
		case r.isHook(object):
		case manifest.Kind(object) == manifest.Namespace || manifest.Kind(object) == manifest.CRD:
			containers.Insert(key)
		default:
			o.objects.Insert(key)
			o.namespaces.Insert(key.Namespace)
		}
	}
	if len(o.objects) == 0 {
		o.objects = containers
	}
	return o
}

func (a *App) outlineDeployed(ctx context.Context) (*outline, error) {
	sc, err := a.readExisting(ctx, PlanOptions{}, false)
	if err != nil {
		return nil, fmt.Errorf("app '%s': %w", a.ref.Name, err)
	}
	release, err := sc.state.LastRelease(ctx)
	if err != nil && !errors.Is(err, chartstate.ErrDenied) && !errors.Is(err, history.ErrDamaged) {
		return nil, fmt.Errorf("app '%s': %w", a.ref.Name, err)
	}
	objects := slices.DeleteFunc(sc.live.sorted(), func(o *resources.Object) bool { return !manifest.Deployed(o) })
	return newOutline(a, sc.request, objects, release), nil
}

// outlineAdded renders the added apps that do not exist yet, as new apps.
func outlineAdded(ctx context.Context, r *request, added []Addition, left []*App) ([]*outline, error) {
	outlines := make([]*outline, len(added))
	err := cluster.Each(added, func(i int, addition Addition) error {
		a := addition.App
		s, err := a.readState(ctx, "", r.now)
		if err != nil || s.Exists {
			return err
		}
		read := a.fromFiles(r, addition.Input)
		if addition.Input.Source != nil {
			read = a.fromSource(ctx, r, addition.Input)
		}
		set, err := read(ctx, func() (*state.State, error) { return s, nil })
		if err == nil {
			outlines[i] = newOutline(a, r, set.objects, set.Release)
			return nil
		}
		// Its plan may fare better, since that knows what the apps before it bring.
		if !slices.ContainsFunc(left, func(old *App) bool { return old.ref.StateNamespace == a.ref.StateNamespace }) {
			return nil
		}
		return fmt.Errorf("app '%s' may be the new name of an app that has left, and cannot be rendered to find out: %w", a.ref.Name, a.redactError(err))
	})
	return slices.DeleteFunc(outlines, func(o *outline) bool { return o == nil }), err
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
	case o.release == nil || added.release == nil || o.release.Chart.Name != added.release.Chart.Name || !o.namespaces.Equal(added.namespaces):
		return unlike
	case shared > 0:
		return someObjects
	case o.release.SameInput(&chartstate.Release{Chart: o.release.Chart, Values: added.release.Values}):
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

// Renames reports whether the plan moves the app's record and history from another name or namespace.
func (p *Plan) Renames() bool {
	return p.deployment != nil && p.state.Store != nil &&
		(p.state.Record.Name() != p.App.Name || p.state.Record.Namespace() != p.App.StateNamespace)
}

// onlyRenames reports whether a deploy has nothing to do but the rename.
func (p *Plan) onlyRenames() bool {
	r := p.state.Record
	return p.request.RenamedFrom != "" && p.Renames() && len(p.steps) == 0 && r.Spec.LastChange.Succeeded() &&
		p.state.Digests.Content == p.deployment.content && r.Mode == p.settings.Mode && r.FieldManager == p.settings.FieldManager
}

func (p *Plan) describeRename() []string {
	if p.request.RenamedFrom == "" || !p.Renames() {
		return nil
	}
	remark := fmt.Sprintf("it is renamed from %s, and keeps its history", p.request.RenamedFrom)
	if p.deployment.set.previous != nil {
		remark += ", its generated values and its chart's release name"
	}
	return []string{remark}
}

// releaseName returns the name that the app's chart sees. A rename leaves it as it was, since
// charts name their objects after it, and a database would otherwise start anew.
func (a *App) releaseName(s *state.State, last func() (*chartstate.Release, error)) string {
	if s.Record.ReleaseName != "" {
		return s.Record.ReleaseName
	}
	if s.Store != nil && s.Record.Name() != a.ref.Name {
		if release, _ := last(); release != nil { // the source gets the error
			return s.Record.Name()
		}
	}
	return a.ref.Name
}

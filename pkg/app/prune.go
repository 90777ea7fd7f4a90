package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/applying"
	helm "github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// addPrunes removes what has left the input, except for a Namespace or CRD
// that would take the rest of the app along.
func (p *planner) addPrunes(ctx context.Context, hooks []hook) {
	if p.request.kapp.Patch {
		return
	}
	p.staying.Insert(p.versions.Kept...)
	// The spare version that the last deploy left is no drift, and what a filter leaves out may still use it.
	if p.request.drift || slices.ContainsFunc(p.leftOut.UnsortedList(), func(key resources.Key) bool { return key.Namespace != "" }) {
		p.staying.Insert(p.versions.Expired...)
	}
	for _, h := range hooks {
		p.staying.Insert(h.object.Key())
	}
	var leaving []*resources.Object
	for key, o := range p.survey.live {
		if base, _ := manifest.BaseKey(key); !p.staying.Has(key) && !p.leftOut.HasAny(key, base) && p.mayPrune(o) {
			leaving = append(leaving, o)
		}
	}
	if len(leaving) == 0 {
		return
	}
	needed := sets.New(planning.NamespaceKey(p.App.StateNamespace))
	if p.state.store == nil {
		needed.Clear()
	}
	for key := range p.staying.Union(p.leftOut) {
		needed.Insert(planning.NamespaceKey(key.Namespace), planning.KindKey(key.GroupKind()))
	}
	leaving = slices.DeleteFunc(leaving, func(o *resources.Object) bool {
		holds := needed.Has(o.Key()) || manifest.Kind(o) == manifest.CRD && needed.Has(planning.KindKey(manifest.DefinedKind(o)))
		if holds = holds && manifest.Deployed(o) && p.removal(o).Strategy != diff.Orphan; holds {
			p.app.warn(fmt.Sprintf("%s has left the input, but is kept while the app needs it", o))
		}
		return holds
	})
	for _, step := range p.removals(ctx, leaving) {
		step.Prune = true
		p.steps = append(p.steps, step)
	}
}

func (p *planner) mayPrune(o *resources.Object) bool {
	if only := p.request.prunesOnly; only != nil && !only.Has(o.Key()) && manifest.Deployed(o) {
		p.app.warn(fmt.Sprintf("%s is not in the revision, but stays: it existed before the deploy that failed", o))
		return false
	}
	return !p.namedAppOwns(o)
}

func (p *Plan) removal(o *resources.Object) *planning.Change {
	return p.factory.Delete(o, p.request.Orphan || !p.request.kapp.IgnoreHelm && helm.Keeps(o))
}

// removals returns the steps that take live objects out of the app. What a
// controller made with copies of the app's labels is left to that controller.
func (p *Plan) removals(ctx context.Context, objects []*resources.Object) []*applying.Step {
	var steps []*applying.Step
	var children []*resources.Object
	deleted := sets.New[types.UID]()
	for _, o := range objects {
		ours := manifest.Deployed(o) || p.request.kapp.ApplyIgnored || p.purpose == toDelete && manifest.HasAnnotation(o, names.OwnedForDeletion)
		if !ours {
			children = append(children, o)
			continue
		}
		change := p.removal(o)
		if !p.request.filter.Matches(o, p.request.now) || !p.passesDiffFilter(change) {
			p.Partial = true
			continue
		}
		if change.Strategy != diff.Orphan {
			deleted.Insert(o.GetUID())
		}
		steps = append(steps, p.newStep(ctx, change))
	}
	if p.request.kapp.WaitIgnored && !p.request.NoWait {
		for _, o := range p.goingAlong(children, deleted) {
			step := p.newStep(ctx, planning.Plain(diff.Change{Op: diff.Noop, Live: o}))
			step.Wait = clusterapply.Deletion
			steps = append(steps, step)
		}
	}
	return steps
}

// goingAlong returns the children that the cluster deletes after their owners.
// Waiting for any other would never end.
func (p *Plan) goingAlong(children []*resources.Object, deleted sets.Set[types.UID]) []*resources.Object {
	var going []*resources.Object
	for found := true; found; {
		found = false
		for _, o := range children {
			owners := sets.New[types.UID]()
			for _, owner := range o.GetOwnerReferences() {
				owners.Insert(owner.UID)
			}
			if service := p.survey.live[resources.Key{Namespace: o.GetNamespace(), Kind: "Service", Name: o.GetName()}]; service != nil && o.GetKind() == "Endpoints" {
				owners.Insert(service.GetUID())
			}
			if owners.Len() > 0 && deleted.IsSuperset(owners) && !deleted.Has(o.GetUID()) {
				deleted.Insert(o.GetUID())
				going, found = append(going, o), true
			}
		}
	}
	return slices.DeleteFunc(going, func(o *resources.Object) bool { return manifest.HasAnnotation(o, names.DisableWait) })
}

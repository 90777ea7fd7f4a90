package app

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanDelete plans the removal of the app: its objects, history and record.
func (a *App) PlanDelete(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, toDelete, options, planDelete)
}

// Orphans reports whether the plan forgets the app and leaves all its objects running.
func (p *Plan) Orphans() bool { return p.scope != nil && p.purpose == toDelete && p.request.Orphan }

// computeDeletes returns the steps that take live objects out of the app, and whether a
// filter leaves any alone. What a controller made with copies of the app's labels is left to it.
func computeDeletes(ctx context.Context, sc *scope, objects []*resources.Object) (steps []*clusterapply.Step, partial bool) {
	r := sc.request
	var children []*resources.Object
	deleted, handedOver := sets.New[types.UID](), sets.New(r.handedOver...)
	for _, o := range objects {
		ours := manifest.Deployed(o) || r.deleteChildren || sc.purpose == toDelete && manifest.HasAnnotation(o, names.OwnedForDeletion)
		switch {
		case handedOver.Has(o.Key()):
		case !ours:
			children = append(children, o)
		case !selectsDelete(sc, o):
			partial = true
		default:
			step := newStep(ctx, sc, deleteChange(sc, o))
			if steps = append(steps, step); step.Strategy != diff.Orphan {
				deleted.Insert(o.GetUID())
			}
		}
	}
	leftOut := func(o *resources.Object) bool { return r.filterChildren && r.filtered && !selectsDelete(sc, o) }
	if r.awaitChildren && !r.NoWait {
		for _, o := range slices.DeleteFunc(deletedWithOwners(sc, children, deleted), leftOut) {
			step := newStep(ctx, sc, &diff.Change{Op: diff.Noop, Live: o})
			step.Wait = clusterapply.Deletion
			steps = append(steps, step)
		}
	}
	return steps, partial || slices.ContainsFunc(children, leftOut)
}

// selectsDelete reports whether the delete of an object passes both filters.
func selectsDelete(sc *scope, o *resources.Object) bool {
	return sc.request.selects(o) && sc.request.selectsChange(deleteChange(sc, o))
}

func deleteChange(sc *scope, o *resources.Object) *diff.Change {
	return sc.factory.Delete(o, sc.request.Orphan || !sc.request.ignoreHelm && hooks.Keeps(o))
}

// deletedWithOwners returns the children that the cluster deletes after their owners.
// Waiting for any other would never end.
func deletedWithOwners(sc *scope, children []*resources.Object, deleted sets.Set[types.UID]) []*resources.Object {
	var going []*resources.Object
	for found := true; found; {
		found = false
		for _, o := range children {
			owners := sets.New(lists.Map(o.GetOwnerReferences(), func(owner metav1.OwnerReference) types.UID { return owner.UID })...)
			if service := sc.live.objects[resources.Key{Namespace: o.GetNamespace(), Kind: "Service", Name: o.GetName()}]; service != nil && o.GetKind() == "Endpoints" {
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

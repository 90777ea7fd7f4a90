package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/versioned"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// computePrunes returns the steps that remove what has left the input.
func computePrunes(ctx context.Context, sc *scope, input prepared, versions versioned.Versions, leftOut sets.Set[resources.Key]) []*clusterapply.Step {
	if sc.request.noPrune {
		return nil
	}
	staying := manifest.Keys(versions.Objects).Insert(versions.Kept...)
	for _, h := range input.hooks {
		// No deploy would replace an ordinary object whose manifest has become a test.
		if h.Deploys() {
			staying.Insert(h.Object.Key())
		}
	}
	// A deploy leaves one version more than it is to keep. That is no drift, and an object that a filter leaves out may still use it.
	if sc.request.drift || slices.ContainsFunc(leftOut.UnsortedList(), func(key resources.Key) bool { return key.Namespace != "" }) {
		staying.Insert(versions.Expired...)
	}
	var leaving []*resources.Object
	for key, o := range sc.live.objects {
		if base, _ := manifest.BaseKey(key); !staying.Has(key) && !leftOut.HasAny(key, base) && mayPrune(sc, o) {
			leaving = append(leaving, o)
		}
	}
	steps := pruneUnversioned(ctx, sc, input.objects)
	if len(leaving) > 0 {
		deletes, _ := computeDeletes(ctx, sc, withoutNeeded(sc, leaving, staying.Union(leftOut)))
		steps = append(steps, deletes...)
	}
	for _, step := range steps {
		step.Prune = true
	}
	return steps
}

func mayPrune(sc *scope, o *resources.Object) bool {
	switch r := sc.request; {
	case !manifest.Deployed(o):
	case !r.ignoreHelm && hooks.Marked(o):
		// A chart may render a hook only for the install, and its Secret may hold the only copy of a password.
		return false
	case r.drift && sc.wasAdopted(o):
		return false // a rollback has left it
	case r.rollsBack() && sc.wasAdopted(o):
		sc.app.warn(fmt.Sprintf("%s is not in the revision, but stays: it existed before it became this app's", o))
		return false
	case r.prunesOnly != nil && !r.prunesOnly.Has(o.Key()):
		sc.app.warn(fmt.Sprintf("%s is not in the revision, but stays: it existed before the deploy that failed", o))
		return false
	}
	return !ownership(sc).NamedAppOwns(o)
}

// withoutNeeded leaves out each Namespace and CRD that would take the app's record or a staying object along.
func withoutNeeded(sc *scope, leaving []*resources.Object, staying sets.Set[resources.Key]) []*resources.Object {
	needed := sets.New[resources.Key]()
	for key := range staying {
		needed.Insert(manifest.NamespaceKey(key.Namespace), manifest.KindKey(key.GroupKind()))
	}
	return slices.DeleteFunc(leaving, func(o *resources.Object) bool {
		holds := sc.holdsState(o) || needed.Has(o.Key()) || manifest.Kind(o) == manifest.CRD && needed.Has(manifest.KindKey(manifest.DefinedKind(o)))
		if holds = holds && manifest.Deployed(o) && deleteChange(sc, o).Strategy != diff.Orphan; holds {
			sc.app.warn(fmt.Sprintf("%s has left the input, but is kept while the app needs it", o))
		}
		return holds
	})
}

// prunedWithoutManifest reports whether the deploy deletes a live object, unless the input has it.
// One that a controller made, as KEDA makes autoscalers, may carry a copy of the app's label.
func prunedWithoutManifest(sc *scope, o *resources.Object) bool {
	return sc.live.objects[o.Key()] != nil && manifest.Deployed(o) && !sc.request.partial() &&
		!slices.Contains(sc.request.handedOver, o.Key()) && deleteChange(sc, o).Strategy != diff.Orphan
}

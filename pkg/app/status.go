package app

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanStatus returns a step with the State of each deployed object, and of
// each object of the last revision that is missing. Applying it only waits.
func (a *App) PlanStatus(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, toWait, options, planStatus)
}

// checkStatusIsKnown fails if some of the app's objects could not be listed, and warns of lesser doubts.
func checkStatusIsKnown(sc *scope) error {
	if err := manifest.ErrorList("The app's status is unknown", sc.live.describeUnlisted()); err != nil {
		return err
	}
	if sc.state.storeDenied {
		sc.app.warn("you may not read the app's revisions, so its wait rules are not followed and missing objects go unnoticed")
	}
	if last := sc.state.Record.Spec.LastChange.Successful; last != nil && !*last {
		sc.app.warn("the last change of the app failed")
	}
	return nil
}

// deployedObjects returns the live objects that a deploy wrote and the filter passes, but no hooks.
func deployedObjects(sc *scope) []*resources.Object {
	return slices.DeleteFunc(sc.live.sorted(), func(o *resources.Object) bool {
		return !manifest.Deployed(o) || sc.request.isHook(o) || !sc.request.selects(o)
	})
}

func computeWaits(ctx context.Context, sc *scope, objects []*resources.Object) []*clusterapply.Step {
	var steps []*clusterapply.Step
	for _, o := range objects {
		step := newStep(ctx, sc, &diff.Change{Op: diff.Noop, Live: o})
		if manifest.HasAnnotation(o, names.DisableWait) {
			step.State = clusterapply.State{Status: string(readiness.OK), Message: "Not awaited"}
		}
		steps = append(steps, step)
	}
	return steps
}

// findMissing returns a failed step for each manifest of the last revision that should have an object and has none.
func findMissing(sc *scope) []*clusterapply.Step {
	var steps []*clusterapply.Step
	for _, o := range sc.stored {
		expected := !manifest.Unowned(o) && !sc.request.isHook(o) && !manifest.HasAnnotation(o, names.Versioned) && !manifest.Expires(o)
		if expected && sc.live.objects[o.Key()] == nil && sc.request.selects(o) {
			steps = append(steps, &clusterapply.Step{
				Change: &diff.Change{Op: diff.Noop, Desired: o}, Wait: clusterapply.Reconcile,
				State: clusterapply.State{Status: string(readiness.Failed), Message: "Missing from the cluster"},
			})
		}
	}
	return steps
}

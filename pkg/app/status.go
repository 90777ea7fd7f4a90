package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanStatus returns a step with the State of each deployed object, and of
// each object of the last revision that is missing. Applying it only waits.
func (a *App) PlanStatus(ctx context.Context, options PlanOptions) (*Plan, error) {
	plan, err := a.planExisting(ctx, toWait, options, planStatus)
	if err == nil && plan.scope != nil {
		plan.Chart = deployedChart(ctx, plan.scope)
	}
	return plan, err
}

// checkStatusIsKnown fails if some of the app's objects could not be listed, and warns of lesser doubts.
func checkStatusIsKnown(sc *scope) error {
	if err := manifest.ErrorList("The app's status is unknown", sc.live.describeUnlisted()); err != nil {
		return err
	}
	if err := checkRulesAreKnown(sc); err != nil {
		return err
	}
	if sc.state.Store == nil && !slices.ContainsFunc(sc.live.sorted(), manifest.Deployed) {
		if len(sc.live.objects) > 0 {
			return fmt.Errorf("No object with the label %s was deployed as part of an app, so there is none to judge", sc.state.Selector)
		}
		return fmt.Errorf("No object has the label %s", sc.state.Selector)
	}
	switch {
	case sc.state.StoreDenied:
		sc.app.warn("you may not read the app's revisions, so its wait rules are not followed and missing objects go unnoticed")
	case sc.state.Record.Stateless:
		sc.app.warn("the last deploy stored no revision, so missing objects go unnoticed")
	}
	if last := sc.state.Record.Spec.LastChange.Successful; last != nil && !*last {
		sc.app.warn("the last change of the app failed")
	}
	return nil
}

// checkRulesAreKnown fails if the revision with the app's manifests and wait rules exists, but its read has failed.
func checkRulesAreKnown(sc *scope) error {
	if err := sc.storedErr; err != nil && !errors.Is(err, history.ErrDamaged) && !cluster.IsDenied(err) {
		return fmt.Errorf("cannot tell when the app is ready without its last revision: %w", err)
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
	return lists.Map(objects, func(o *resources.Object) *clusterapply.Step {
		step := newStep(ctx, sc, &diff.Change{Op: diff.Noop, Live: o})
		if manifest.HasAnnotation(o, names.DisableWait) {
			step.State = clusterapply.State{Status: string(readiness.OK), Message: "Not awaited"}
		}
		return step
	})
}

// findMissing returns a failed step for each manifest of the last revision that should have an object and has none.
func findMissing(sc *scope) (steps []*clusterapply.Step) {
	if sc.state.Record.Stateless {
		return nil // the revision is of an earlier deploy
	}
	expect := func(o *resources.Object) {
		if !manifest.Unowned(o) && !sc.request.isHook(o) && !manifest.Expires(o) && sc.live.objects[o.Key()] == nil && sc.request.selects(o) {
			steps = append(steps, &clusterapply.Step{
				Change: &diff.Change{Op: diff.Noop, Desired: o}, Wait: clusterapply.Reconcile,
				State: clusterapply.State{Status: string(readiness.Failed), Message: "Missing from the cluster"},
			})
		}
	}
	for _, o := range sc.stored {
		versioned := manifest.HasAnnotation(o, names.Versioned)
		if !versioned || manifest.HasAnnotation(o, names.VersionedKeepOriginal) {
			expect(o)
		}
		if versioned {
			newest := manifest.Shallow(o)
			newest.SetName(o.GetName() + manifest.VersionInfix + strconv.Itoa(newestVersion(sc, o.Key())))
			expect(newest)
		}
	}
	return steps
}

// newestVersion returns the highest version of a versioned manifest that exists or has a digest.
// A revision does not hold the number, so only the digests tell of a version that was deleted.
func newestVersion(sc *scope, base resources.Key) int {
	newest := max(manifest.NewestVersion(sc.live.objects, base), 1)
	prefix := base.String() + manifest.VersionInfix
	for key := range sc.state.Digests.Objects {
		if suffix, found := strings.CutPrefix(key, prefix); found {
			version, _ := strconv.Atoi(suffix)
			newest = max(newest, version)
		}
	}
	return newest
}

// deployedChart returns the chart of the newest revision, if that can be read.
func deployedChart(ctx context.Context, sc *scope) string {
	revisions, _ := sc.state.Revisions(ctx)
	if len(revisions) == 0 || sc.state.Record.Stateless {
		return ""
	}
	return revisions[len(revisions)-1].Chart
}

// Finding is one reason why an object is not ready or not gone. It has the texts Object, Reason and Message,
// and the LogLines of a container that failed. They come from the cluster, and are not escaped.
type Finding = inspect.Finding

// Unready returns the objects that a plan from [App.PlanStatus] has found not ready or missing.
func (p *Plan) Unready() []*resources.Object {
	var objects []*resources.Object
	for _, step := range p.Steps {
		if step.State.Status != string(readiness.OK) {
			objects = append(objects, cmp.Or(step.Live, step.Desired))
		}
	}
	return objects
}

// Diagnose says why an object of the plan is not ready or not gone, from its present state, its pods and their
// events. It masks the app's secret values, and skips what it cannot read.
func (p *Plan) Diagnose(ctx context.Context, o *resources.Object) []Finding {
	return inspect.Masked(inspect.Diagnose(ctx, p.app.client, o), p.app.Redact)
}

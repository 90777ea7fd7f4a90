package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app"
	conn "github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// groupRun coordinates the plans of app-group deploy, so that an object can move between the group's apps. Each app is
// planned just before it is applied, since it may use what an earlier app's operator installs. The later apps are
// planned early only if the current one prunes or takes over an object, or starts a volume.
type groupRun struct {
	s              *session
	deploy, remove *change
	// apps are in the order in which they are applied.
	apps []*groupApp
}

type groupApp struct {
	ref app.Ref
	// folder is empty for an app that has left the group.
	folder string
	// renamedFrom is the NAMESPACE/NAME that the app had until now.
	renamedFrom string
	// plan is nil until the app has been planned.
	plan *app.Plan
}

func (a *groupApp) input() app.Input { return app.Input{Paths: []string{a.folder}} }

// planner returns the planner to call when the named app is about to be applied.
func (g *groupRun) planner(name string) planner {
	current := g.apps[slices.IndexFunc(g.apps, func(a *groupApp) bool { return a.ref.Name == name })]
	return func(ctx context.Context, target *app.App, options app.PlanOptions) (_ *app.Plan, err error) {
		if current.plan, err = g.plan(ctx, current, target, options); err != nil || !current.plan.MovesObjects() && !current.plan.StartsVolumes() {
			return current.plan, err
		}
		if err := g.planAhead(ctx, current); err != nil {
			return nil, err
		}
		plans := g.plans()
		agreed, err := app.HandOver(ctx, plans)
		if err != nil {
			return nil, err
		}
		current.plan = agreed[slices.Index(plans, current.plan)]
		current.plan.Refusal = cmp.Or(current.plan.Refusal, app.LimitDeletes(agreed, options.MaxDeletes))
		return current.plan, nil
	}
}

func (g *groupRun) plan(ctx context.Context, a *groupApp, target *app.App, options app.PlanOptions) (*app.Plan, error) {
	if a.folder == "" {
		return target.PlanDelete(ctx, options)
	}
	options.AdoptFrom, options.RenamedFrom = slices.Clone(options.AdoptFrom), a.renamedFrom
	for _, other := range g.apps {
		options.AdoptFrom = append(options.AdoptFrom, other.ref.StateNamespace+"/"+other.ref.Name, other.renamedFrom)
	}
	return target.Plan(ctx, a.input(), options)
}

func (g *groupRun) plans() (plans []*app.Plan) {
	for _, a := range g.apps {
		if a.plan != nil {
			plans = append(plans, a.plan)
		}
	}
	return plans
}

// planAhead plans the apps after the current one. If one cannot be planned yet, that is an error only if its input may
// have an object that the current plan deletes.
func (g *groupRun) planAhead(ctx context.Context, current *groupApp) error {
	for _, a := range g.apps[slices.Index(g.apps, current)+1:] {
		if a.plan != nil {
			continue
		}
		flags := g.deploy.plan
		if a.folder == "" {
			flags = g.remove.plan
		}
		options, err := g.s.planOptions(flags)
		if err != nil {
			return err
		}
		target, err := app.On((*conn.Connection)(g.s.client), a.ref, nil)
		if err != nil {
			return err
		}
		options.After = g.plans()
		if a.plan, err = g.plan(ctx, a, target, options); err != nil && a.mayHaveDeleted(ctx, current.plan) {
			return fmt.Errorf("objects would be pruned that may have moved to app '%s', which cannot be planned: %w", a.ref.Name, err)
		}
	}
	return nil
}

func (a *groupApp) mayHaveDeleted(ctx context.Context, plan *app.Plan) bool {
	if a.folder == "" {
		return false
	}
	manifests, err := app.RenderOffline(ctx, a.ref, a.input(), app.PlanOptions{}, nil)
	for _, step := range plan.Steps {
		if step.Op == diff.Delete && (err != nil || slices.ContainsFunc(manifests, func(o *resources.Object) bool {
			return o.GetKind() == step.Live.GetKind() && o.GetName() == step.Live.GetName()
		})) {
			return true
		}
	}
	return false
}

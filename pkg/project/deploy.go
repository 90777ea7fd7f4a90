package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// Plan renders and checks every chosen app, and plans the delete of those that
// have left the file. What the options set wins over the apps' own settings,
// and MaxDeletes counts all apps together.
func (p *Project) Plan(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	apps, err := p.Apps(ctx)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Project: p.Name, Environment: p.Environment, Apps: apps, maxDeletes: options.MaxDeletes}
	options.MaxDeletes = nil
	if len(apps) > 0 && apps[0].Left && !options.AllowEmpty {
		return nil, fmt.Errorf("the environment %s has no apps in the file, so all of them would be deleted\n"+
			"Pass --dangerous-allow-empty-list-of-resources if that is what you want.", p.Environment)
	}
	// --patch never deletes.
	if k := options.Kapp; k != nil && k.Patch {
		plan.Apps = slices.DeleteFunc(apps, func(a *AppPlan) bool { return a.Left })
	}
	others, err := p.unchosenApps(ctx, plan.Apps)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(plan.Apps, others)
	planApp := func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		if a.Left {
			return a.planDelete(ctx, p.membership(a), options)
		}
		options = planOptions(*a.spec, options)
		options.Project, options.AdoptFrom = p.membership(a), slices.Concat(options.AdoptFrom, a.siblingsIn(all))
		return a.target.Plan(ctx, p.sources.input(*a.spec, writtenBy(options.After)), options)
	}
	if err := planAll(ctx, plan.Apps, options, p.warn, planApp); err != nil {
		return nil, err
	}
	// Only the other apps' manifests can tell whether an object has moved to them, or is in two apps.
	compared := plan.Apps
	if slices.ContainsFunc(plan.Apps, func(a *AppPlan) bool { return a.MovesObjects() }) {
		compared = slices.DeleteFunc(slices.Clone(all), func(a *AppPlan) bool { return a.Left && p.narrowed })
		if err := planAll(ctx, compared, options, func(string) {}, planApp); err != nil {
			return nil, fmt.Errorf("objects would be pruned or taken over, and it is unknown whether the project's other apps have them:\n%w", err)
		}
	}
	if err := handOver(ctx, compared); err != nil {
		return nil, err
	}
	return plan.refuse(), nil
}

func writtenBy(plans []*app.Plan) (manifests []*resources.Object) {
	for _, plan := range plans {
		for _, step := range plan.Steps {
			if step.Desired != nil {
				manifests = append(manifests, step.Desired)
			}
		}
	}
	return manifests
}

func (p *Project) membership(a *AppPlan) *app.Membership {
	return &app.Membership{Project: p.Name, Environment: p.Environment, Needs: a.needs}
}

// unchosenApps returns the project's other apps on the chosen clusters.
func (p *Project) unchosenApps(ctx context.Context, chosen []*AppPlan) ([]*AppPlan, error) {
	if !p.narrowed {
		return nil, nil
	}
	var others []*AppPlan
	for _, c := range p.Clusters {
		others = append(others, slices.DeleteFunc(c.appPlans(c.specs), func(a *AppPlan) bool { return slices.ContainsFunc(chosen, a.sameApp) })...)
	}
	left, err := p.leftApps(ctx)
	return append(others, left...), err
}

// siblingsIn returns the apps whose objects may move to this one.
func (a *AppPlan) siblingsIn(apps []*AppPlan) (ids []string) {
	for _, other := range apps {
		if other != a && other.cluster.id == a.cluster.id {
			ids = append(ids, other.id)
		}
	}
	return ids
}

// handOver makes the plans of each cluster agree on who has which object.
func handOver(ctx context.Context, apps []*AppPlan) error {
	var errs []error
	for i, first := range apps {
		elsewhere := func(a *AppPlan) bool { return a.cluster.id != first.cluster.id }
		if slices.ContainsFunc(apps[:i], func(a *AppPlan) bool { return !elsewhere(a) }) {
			continue
		}
		together := slices.DeleteFunc(slices.Clone(apps), elsewhere)
		plans, err := app.HandOver(ctx, plansOf(together))
		for j, plan := range plans {
			together[j].Plan = plan
		}
		if err != nil && !slices.ContainsFunc(errs, func(seen error) bool { return seen.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

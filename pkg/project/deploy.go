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
	chosen, err := p.chosenApps(ctx)
	if err != nil {
		return nil, err
	}
	left, err := p.leftApps(ctx)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Project: p.Name, Environment: p.Environment, maxDeletes: options.MaxDeletes}
	options.MaxDeletes = nil
	if len(chosen) == 0 && len(left) > 0 && !p.narrowed && !options.AllowEmpty {
		return nil, fmt.Errorf("the environment %s has no apps in the file, so all of them would be deleted\n"+
			"Pass --dangerous-allow-empty-list-of-resources if that is what you want.", p.Environment)
	}
	gone, err := followRenames(ctx, chosen, left, p.inputAlone, options)
	if err != nil {
		return nil, err
	}
	if markMovedApp(chosen, left); !options.AllowEmpty {
		plan.foreign = p.checkSameProject(left, "To delete them, pass --dangerous-allow-empty-list-of-resources.")
	}
	// --patch never deletes.
	if plan.Apps = chosen; !p.narrowed && (options.Kapp == nil || !options.Kapp.Patch) {
		plan.Apps = slices.Concat(chosen, gone)
	}
	others := p.unchosenApps(chosen)
	all := slices.Concat(chosen, others, gone)
	planApp := func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		if a.Left {
			return a.planDelete(ctx, p.membership(a), options)
		}
		options = planOptions(*a.spec, options)
		options.RenamedFrom = a.renamedFrom
		options.Project, options.AdoptFrom = p.membership(a), slices.Concat(options.AdoptFrom, a.siblingsIn(all))
		return a.target.Plan(ctx, p.sources.input(*a.spec, writtenBy(options.After)), options)
	}
	if err := planAll(ctx, plan.Apps, options, p.warn, planApp); err != nil {
		return nil, err
	}
	compared := p.appsToCompare(plan.Apps, others, gone)
	if err := planAll(ctx, compared, options, func(string) {}, planApp); err != nil {
		return nil, fmt.Errorf("objects would be pruned, taken over or given a new volume, and it is unknown whether the project's other apps have them:\n%w", err)
	}
	if err := handOver(ctx, compared); err != nil {
		return nil, err
	}
	return plan.refuse(), nil
}

// appsToCompare adds to the planned apps of a narrowed run those that they must agree with. Only the other apps'
// manifests tell whether an object has moved to them, and only an app that has left can leave a volume behind.
func (p *Project) appsToCompare(planned, unchosen, gone []*AppPlan) []*AppPlan {
	compared := slices.Clip(planned)
	if slices.ContainsFunc(planned, func(a *AppPlan) bool { return a.MovesObjects() }) {
		compared = append(compared, unchosen...)
	}
	if p.narrowed && slices.ContainsFunc(planned, func(a *AppPlan) bool { return a.StartsVolumes() }) {
		compared = append(compared, gone...)
	}
	return compared
}

// inputAlone is an app's input without what the apps that it needs would bring.
func (p *Project) inputAlone(a *AppPlan) app.Input { return p.sources.input(*a.spec, nil) }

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
func (p *Project) unchosenApps(chosen []*AppPlan) (others []*AppPlan) {
	if !p.narrowed {
		return nil
	}
	for _, c := range p.Clusters {
		others = append(others, slices.DeleteFunc(c.appPlans(c.specs), func(a *AppPlan) bool { return slices.ContainsFunc(chosen, a.sameApp) })...)
	}
	return others
}

// siblingsIn returns the apps whose objects may move to this one.
func (a *AppPlan) siblingsIn(apps []*AppPlan) (ids []string) {
	for _, other := range apps {
		if other != a && other.cluster.id == a.cluster.id {
			if ids = append(ids, other.id); other.renamedFrom != "" {
				ids = append(ids, other.renamedFrom)
			}
		}
	}
	return ids
}

// handOver makes the plans of each cluster agree on who has which object.
func handOver(ctx context.Context, apps []*AppPlan) error {
	var errs []error
	for _, together := range byCluster(apps) {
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

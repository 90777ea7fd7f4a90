package appset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Plan renders and checks every chosen app, and plans the delete of those that
// have left the file. What the options set wins over the apps' own settings,
// and MaxDeletes counts all apps together.
func (s *Set) Plan(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	go s.preload(ctx)
	chosen, err := s.chosenApps(ctx)
	if err != nil {
		return nil, err
	}
	left, err := s.leftApps(ctx)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Project: s.Name, Environment: s.Environment, Instance: s.Instance, maxDeletes: options.MaxDeletes}
	options.MaxDeletes = nil
	if len(chosen) == 0 && len(left) > 0 && !s.Narrowed && !options.AllowEmpty {
		return nil, refusal.Errorf(refusal.EmptyInput, "the environment %s has no apps in the file, so all of them would be deleted\n"+
			"Pass %s if that is what you want.", s.Environment, option.AllowEmpty)
	}
	gone, err := followRenames(ctx, chosen, left, options)
	if err != nil {
		return nil, err
	}
	if markMovedApp(chosen, left); !options.AllowEmpty {
		plan.foreign = s.checkSameProject(left, "To delete them, pass %s.", option.AllowEmpty)
	}
	// --patch never deletes.
	if plan.Apps = chosen; !s.Narrowed && (options.Kapp == nil || !options.Kapp.Patch) {
		plan.Apps = slices.Concat(chosen, gone)
	}
	others := s.unchosenApps(chosen)
	all := slices.Concat(chosen, others, gone)
	planApp := func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		if a.Left {
			return a.planDelete(ctx, s.membership(a), options)
		}
		options.Project = s.membership(a)
		return a.planDeploy(ctx, all, options)
	}
	if err := planAll(ctx, plan.Apps, options, s.warn, planApp); err != nil {
		return nil, err
	}
	compared := s.appsToCompare(plan.Apps, others, gone)
	if err := planAll(ctx, compared, options, func(string) {}, planApp); err != nil {
		return nil, fmt.Errorf("objects would be pruned, taken over or given a new volume, and it is unknown whether the project's other apps have them:\n%w", err)
	}
	if err := handOver(ctx, compared); err != nil {
		return nil, err
	}
	return plan.complete(ctx)
}

// preload runs beside the first requests, and for all apps at once, although their plans wait for each other.
func (s *Set) preload(ctx context.Context) {
	_ = cluster.Each(slices.Concat(lists.Map(s.Clusters, s.chosen)...), func(_ int, a *App) error {
		if a.Preload != nil {
			a.Preload(ctx)
		}
		return nil
	})
}

// planDeploy lets the app take objects from the other apps of all.
func (a *AppPlan) planDeploy(ctx context.Context, all []*AppPlan, options app.PlanOptions) (*app.Plan, error) {
	options = a.ownOptions(options)
	options.RenamedFrom, options.AdoptFrom = a.renamedFrom, slices.Concat(options.AdoptFrom, a.siblingsIn(all))
	return a.target.Plan(ctx, a.spec.Input(writtenBy(options.After)), options)
}

func (a *AppPlan) ownOptions(options app.PlanOptions) app.PlanOptions {
	if a.spec == nil || a.spec.Options == nil {
		return options
	}
	return a.spec.Options(options)
}

// appsToCompare adds to the planned apps of a narrowed run those that they must agree with. Only the other apps'
// manifests tell whether an object has moved to them, and only an app that has left can leave a volume behind.
func (s *Set) appsToCompare(planned, unchosen, gone []*AppPlan) []*AppPlan {
	compared := slices.Clip(planned)
	if slices.ContainsFunc(planned, func(a *AppPlan) bool { return a.MovesObjects() }) {
		compared = append(compared, unchosen...)
	}
	if s.Narrowed && slices.ContainsFunc(planned, func(a *AppPlan) bool { return a.StartsVolumes() }) {
		compared = append(compared, gone...)
	}
	return compared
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

func (s *Set) membership(a *AppPlan) *app.Membership {
	return &app.Membership{Project: s.Name, Environment: s.Environment, Instance: s.Instance, Needs: a.needs}
}

// unchosenApps returns the project's other apps on the chosen clusters.
func (s *Set) unchosenApps(chosen []*AppPlan) (others []*AppPlan) {
	if !s.Narrowed {
		return nil
	}
	for _, c := range s.Clusters {
		others = append(others, slices.DeleteFunc(c.appPlans(c.All), func(a *AppPlan) bool { return slices.ContainsFunc(chosen, a.sameApp) })...)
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
			a := together[j]
			a.Plan = plan
			for _, ref := range plan.Follows() {
				if !a.Removes && !slices.Contains(a.needs, idOf(ref)) {
					a.needs = append(slices.Clip(a.needs), idOf(ref))
				}
			}
		}
		if err != nil && !slices.ContainsFunc(errs, func(seen error) bool { return seen.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app"
)

// PlanDelete plans the removal of the chosen apps that exist, each before the
// apps that it needs, and the last wave first.
func (p *Project) PlanDelete(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	apps, err := p.Apps(ctx)
	if err != nil {
		return nil, err
	}
	left := slices.DeleteFunc(slices.Clone(apps), func(a *AppPlan) bool { return !a.Left })
	if err := p.checkSameProject(left, "To delete them, do so with 'delete -a', or with a file that has them."); err != nil {
		return nil, err
	}
	for _, a := range apps {
		a.Removes, a.Left = true, false
	}
	if err := planAll(ctx, apps, options, p.warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		return a.planDelete(ctx, p.membership(a), options)
	}); err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, (*AppPlan).Missing)
	p.warnOfDependents(apps)
	return (&Plan{Project: p.Name, Environment: p.Environment, Apps: apps, deletes: true}).refuse(), nil
}

func (a *AppPlan) planDelete(ctx context.Context, membership *app.Membership, options app.PlanOptions) (*app.Plan, error) {
	if a.spec != nil {
		options = planOptions(*a.spec, options)
	}
	options.Project, options.AsPrune = membership, a.Left
	return a.orMissing(a.target.PlanDelete(ctx, options))
}

// orMissing keeps the empty plan for an app that does not exist.
func (a *AppPlan) orMissing(plan *app.Plan, err error) (*app.Plan, error) {
	if errors.Is(err, app.ErrNotFound) {
		return a.Plan, nil
	}
	return plan, err
}

// Missing reports whether the app of a status does not exist.
func (a *AppPlan) Missing() bool { return a.Mode == "" }

func (p *Project) warnOfDependents(deleted []*AppPlan) {
	for _, a := range deleted {
		for _, other := range a.cluster.appPlans(a.cluster.specs) {
			if p.narrowed && slices.Contains(other.needs, a.id) && !slices.Contains(a.cluster.Apps, other.App) {
				p.warn(fmt.Sprintf("%s needs %s, and is not deleted with it", other.App.Name, a.App.Name))
			}
		}
	}
}

// PlanStatus returns the status plan of each chosen app. Applying it only waits.
func (p *Project) PlanStatus(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	apps, err := p.Apps(ctx)
	if err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, func(a *AppPlan) bool { return a.Left })
	if err := p.checkMembership(ctx, apps); err != nil {
		return nil, err
	}
	for _, a := range apps {
		a.needs = nil
	}
	err = planAll(ctx, apps, options, p.warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		return a.orMissing(a.target.PlanStatus(ctx, options))
	})
	return &Plan{Project: p.Name, Environment: p.Environment, Apps: apps, waits: true}, err
}

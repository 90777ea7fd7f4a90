package appset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/option"
)

// PlanDelete plans the removal of the chosen apps that exist, each before the
// apps that it needs, and the last wave first.
func (s *Set) PlanDelete(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	apps, err := s.Apps(ctx)
	if err != nil {
		return nil, err
	}
	left := slices.DeleteFunc(slices.Clone(apps), func(a *AppPlan) bool { return !a.Left })
	if err := s.checkSameProject(left, "To delete them, do so with '%s', or with a file that has them.", option.Delete); err != nil {
		return nil, err
	}
	for _, a := range apps {
		a.Removes, a.Left = true, false
	}
	if err := planAll(ctx, apps, options, s.warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		return a.planDelete(ctx, s.membership(a), options)
	}); err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, (*AppPlan).Missing)
	s.warnOfDependents(apps)
	plan := &Plan{Project: s.Name, Environment: s.Environment, Instance: s.Instance, Apps: apps, deletes: true}
	if !s.Narrowed && !slices.ContainsFunc(apps, func(a *AppPlan) bool { return a.Partial }) {
		plan.ends = s
	}
	if s.Instance != "" && plan.ends != nil && !options.Orphan {
		if plan.Namespaces, err = s.createdNamespaces(ctx, options.NoWait); err != nil {
			return nil, err
		}
	}
	return plan.complete(ctx)
}

func (a *AppPlan) planDelete(ctx context.Context, membership *app.Membership, options app.PlanOptions) (*app.Plan, error) {
	options = a.ownOptions(options)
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

func (s *Set) warnOfDependents(deleted []*AppPlan) {
	for _, a := range deleted {
		for _, other := range a.cluster.appPlans(a.cluster.All) {
			if s.Narrowed && slices.Contains(other.needs, a.id) && !slices.Contains(a.cluster.Apps, other.App) {
				s.warn(fmt.Sprintf("%s needs %s, and is not deleted with it", other.App.Name, a.App.Name))
			}
		}
	}
}

// PlanStatus returns the status plan of each chosen app. Applying it only waits.
func (s *Set) PlanStatus(ctx context.Context, options app.PlanOptions) (*Plan, error) {
	apps, err := s.Apps(ctx)
	if err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, func(a *AppPlan) bool { return a.Left })
	if err := s.checkMembership(ctx, apps); err != nil {
		return nil, err
	}
	for _, a := range apps {
		a.needs = nil
	}
	err = planAll(ctx, apps, options, s.warn, func(ctx context.Context, a *AppPlan, options app.PlanOptions) (*app.Plan, error) {
		return a.orMissing(a.target.PlanStatus(ctx, options))
	})
	return &Plan{Project: s.Name, Environment: s.Environment, Instance: s.Instance, Apps: apps, waits: true}, err
}

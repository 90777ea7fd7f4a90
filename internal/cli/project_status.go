package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	conn "github.com/deployer/deployer/pkg/connection"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

// reportProjectStatus needs no error of a wait, since the table says which apps are not ready.
func (s *session) reportProjectStatus(ctx context.Context, plan *appset.Plan) error {
	statuses := make([]ui.AppStatus, len(plan.Apps))
	_ = cluster.Each(plan.Apps, func(i int, a *appset.AppPlan) error {
		stuck := a.Unready()
		statuses[i] = ui.AppStatus{AppPlan: a, Unready: len(stuck), Findings: s.on(a).diagnose(ctx, a.Plan, stuck)}
		return nil
	})
	if err := s.ui.ProjectStatus(plan, statuses); err != nil {
		return err
	}
	var names []string
	outcome := &ui.Outcome{}
	for _, status := range statuses {
		if !status.Ready() {
			names = append(names, status.App.Name+" on "+status.Context)
		}
		for _, finding := range status.Findings {
			finding.Object = status.Context + ": " + finding.Object
			outcome.Findings = append(outcome.Findings, finding)
		}
	}
	if len(names) == 0 {
		return nil
	}
	outcome.Err = errors.New("Not ready: " + strings.Join(names, ", "))
	return failure{outcome}
}

// listInstances lists those of an environment that has them, unless the flags ask about the apps of one.
func (s *session) listInstances(ctx context.Context) (listed bool, _ error) {
	if f := s.project; len(f.vars)+len(f.apps)+len(f.labels)+len(f.skipApps) > 0 {
		return false, nil
	}
	options, err := s.projectOptions(project.Options{}, false)
	if err != nil {
		return false, err
	}
	instances, has, err := project.Instances(ctx, s.project.file(), options)
	if !has || err != nil {
		return false, err
	}
	return true, s.ui.Instances(options.Environment, instances)
}

// listProject is list -e.
func (s *session) listProject(ctx context.Context) error {
	if err := s.refuseFlags([]string{"filter-age", "filter-labels"}, "a project; narrow it with -a and --context"); err != nil {
		return err
	}
	if listed, err := s.listInstances(ctx); listed || err != nil {
		return err
	}
	p, err := s.loadProject(ctx, project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	if err := p.CheckApps(ctx); err != nil {
		return err
	}
	apps, err := p.Apps(ctx)
	if err != nil {
		return err
	}
	listed := make([]ui.ListedApp, len(apps))
	err = cluster.Each(apps, func(i int, a *appset.AppPlan) error {
		target, err := app.On((*conn.Connection)(s.on(a).client), a.App, s.ui.Warn)
		if listed[i].AppPlan = a; err == nil {
			listed[i].Info, err = target.Info(ctx)
		}
		if err != nil && !errors.Is(err, app.ErrNotFound) {
			return fmt.Errorf("app %s on %s: %w", a.App.Name, a.Context, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	deployed := map[*session][]*app.Info{}
	for i, a := range listed {
		if a.Info.Name != "" {
			deployed[s.on(a.AppPlan)] = append(deployed[s.on(a.AppPlan)], &listed[i].Info)
		}
	}
	for on, infos := range deployed {
		on.readCharts(ctx, infos)
	}
	return s.ui.ProjectApps(p, listed)
}

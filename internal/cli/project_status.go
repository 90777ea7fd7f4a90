package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/project"
)

// statusOfProject is status -e.
func (s *session) statusOfProject(ctx context.Context, flags *planFlags, wait bool, apply *applyFlags) error {
	p, err := s.loadProject(project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	plan, err := s.planProject(ctx, flags, &viewFlags{}, p.PlanStatus)
	if err == nil && wait && slices.ContainsFunc(plan.Apps, func(a *project.AppPlan) bool { return len(unready(a.Plan)) > 0 }) {
		// The status that follows says which waits failed.
		_, _ = s.applyProject(ctx, plan, &change{apply: apply})
		s.summary = nil
		plan, err = s.planProject(ctx, flags, &viewFlags{}, p.PlanStatus)
	}
	if err != nil {
		return err
	}
	statuses := make([]ui.AppStatus, len(plan.Apps))
	_ = cluster.Each(plan.Apps, func(i int, a *project.AppPlan) error {
		stuck := unready(a.Plan)
		statuses[i] = ui.AppStatus{AppPlan: a, Unready: len(stuck), Findings: s.project.clusters[a.Context].diagnose(ctx, stuck)}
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

// listProject is list -e.
func (s *session) listProject(ctx context.Context) error {
	if err := s.refuseFlags([]string{"filter-age", "filter-labels"}, "a project; narrow it with -a and --context"); err != nil {
		return err
	}
	p, err := s.loadProject(project.Options{SkipSources: true}, false)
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
	err = cluster.Each(apps, func(i int, a *project.AppPlan) error {
		found, err := record.Find(ctx, s.project.clusters[a.Context].client, a.App.StateNamespace, a.App.Name)
		if listed[i] = (ui.ListedApp{AppPlan: a, Record: found.Record}); err != nil {
			return fmt.Errorf("app %s on %s: %w", a.App.Name, a.Context, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.ui.ProjectApps(p, listed)
}

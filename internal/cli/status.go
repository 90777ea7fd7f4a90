package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "status",
		Short:       "Show whether an app is ready; exits 0 only if every object is",
		Example:     s.examples("status -a web", "status -a web --wait --wait-timeout 5m"),
		Annotations: fullOutput(),
	}
	var wait bool
	var apply applyFlags
	s.addAppFlags(cmd)
	s.addSelectionFlags(cmd)
	planning := s.addPlanFlags(cmd, filterFlags, searchFlags)
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until every object is ready")
	addWaitTimeoutFlag(cmd.Flags(), "", &apply.options)
	addFailAfterFlag(cmd.Flags(), &apply.failAfter)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		makePlan := s.oneApp((*app.App).PlanStatus)
		if s.usesProject() {
			p, err := s.loadProject(ctx, project.Options{SkipSources: true}, false)
			if err != nil {
				return err
			}
			makePlan = p.PlanStatus
		}
		plan, err := s.makePlan(ctx, planning, &viewFlags{}, makePlan)
		var waitErr error
		if err == nil && wait && slices.ContainsFunc(plan.Apps, func(a *appset.AppPlan) bool { return len(a.Unready()) > 0 }) {
			_, waitErr = s.apply(ctx, plan, &change{view: &viewFlags{}, apply: &apply})
			s.summary = nil
			plan, err = s.makePlan(ctx, planning, &viewFlags{}, makePlan)
		}
		if err != nil {
			return err
		}
		if one := plan.Alone(); one != nil {
			return s.reportStatus(ctx, one, waitErr)
		}
		return s.reportProjectStatus(ctx, plan)
	})
	return cmd
}

func (s *session) reportStatus(ctx context.Context, plan *app.Plan, waitErr error) error {
	stuck := plan.Unready()
	findings := s.diagnose(ctx, plan, stuck)
	if err := s.ui.Status(plan, len(stuck) == 0, findings); err != nil || len(stuck) == 0 {
		return err
	}
	err := fmt.Errorf("App '%s' has %s not ready, of %d", plan.App.Name, ui.Count(len(stuck), "object"), len(plan.Steps))
	if waitErr != nil {
		err = fmt.Errorf("%w\n%s", err, waitErr.Error()) // Not %w, since the status is the failure, whatever ended the wait.
	}
	return failure{err, func() { s.ui.Why(findings) }}
}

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
	var findings []inspect.Finding
	for _, status := range statuses {
		if !status.Ready() {
			names = append(names, status.App.Name+" on "+status.Context)
		}
		for _, finding := range status.Findings {
			finding.Object = status.Context + ": " + finding.Object
			findings = append(findings, finding)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return failure{errors.New("Not ready: " + strings.Join(names, ", ")), func() { s.ui.Why(findings) }}
}

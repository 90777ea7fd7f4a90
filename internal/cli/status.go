package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

func (s *session) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "status",
		Short:       "Show whether an app is ready; exits 0 only if every object is",
		Example:     s.examples("status -a web", "status -a web --wait --wait-timeout 5m"),
		Annotations: fullOutput(),
	}
	var wait bool
	var failAfter time.Duration
	var applyOptions app.ApplyOptions
	f := s.addAppFlags(cmd)
	s.addSkipAppFlag(cmd)
	s.addIncludeNeedsFlag(cmd)
	planning := s.addPlanFlags(cmd, filterFlags, searchFlags)
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until every object is ready")
	addWaitTimeoutFlag(cmd.Flags(), "", &applyOptions)
	addFailAfterFlag(cmd.Flags(), &failAfter)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if s.usesProject() {
			return s.statusOfProject(ctx, planning, wait, &applyFlags{options: applyOptions, failAfter: failAfter})
		}
		target, plan, err := s.planApp(ctx, f, planning, &viewFlags{}, planStatus)
		if err != nil {
			return err
		}
		var waitErr error
		if wait && len(unready(plan)) > 0 {
			progress, stop := s.showProgress(ctx, plan, newBlockLimit(failAfter, &applyOptions))
			applyOptions.OnEvent = progress.Event
			_, waitErr = target.Apply(ctx, plan, applyOptions)
			stop()
			if _, plan, err = s.planApp(ctx, f, planning, &viewFlags{}, planStatus); err != nil {
				return err
			}
		}
		return s.reportStatus(ctx, plan, waitErr)
	})
	return cmd
}

func planStatus(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
	return target.PlanStatus(ctx, options)
}

func (s *session) reportStatus(ctx context.Context, plan *app.Plan, waitErr error) error {
	stuck := unready(plan)
	findings := s.diagnose(ctx, stuck)
	if err := s.ui.Status(plan, len(stuck) == 0, findings); err != nil || len(stuck) == 0 {
		return err
	}
	err := fmt.Errorf("App '%s' has %s not ready, of %d", plan.App.Name, ui.Count(len(stuck), "object"), len(plan.Steps))
	if waitErr != nil {
		err = fmt.Errorf("%w\n%s", err, waitErr.Error()) // Not %w, or the report would list the waits as applied steps.
	}
	return failure{&ui.Outcome{Err: err, Findings: findings}}
}

func unready(plan *app.Plan) []*resources.Object {
	var objects []*resources.Object
	for _, step := range plan.Steps {
		if step.State.Status != string(readiness.OK) {
			objects = append(objects, cmp.Or(step.Live, step.Desired))
		}
	}
	return objects
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
)

func (s *session) restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "restart",
		Short:       "Roll an app's workloads once",
		Example:     s.examples("restart -a web", "restart -a web --filter-kind-name Deployment/api"),
		Annotations: fullOutput(),
	}
	target := s.addAppFlags(cmd)
	s.addOutputFlag(cmd)
	c := &change{
		plan:  s.addPlanFlags(cmd, filterFlags, searchFlags, waitFlag("")),
		view:  addViewFlags(cmd, "diff-", false, true),
		apply: addApplyFlags(cmd.Flags(), ""),
	}
	addFailAfterFlag(cmd.Flags(), &c.apply.failAfter)
	cmd.RunE = s.run(func(ctx context.Context) error {
		return c.exit(s.change(ctx, c, s.oneApp(target, func(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
			return target.PlanRestart(ctx, options)
		})))
	})
	return cmd
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
)

func (s *session) restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restart",
		Short:   "Roll an app's workloads once",
		Example: s.examples("restart -a web", "restart -a web --filter-kind-name Deployment/api"),
	}
	s.addAppFlags(cmd)
	c := s.addChangeFlags(cmd, filterFlags, forecastFlag, searchFlags, waitFlag(""))
	addFailAfterFlag(cmd.Flags(), &c.apply.failAfter)
	cmd.RunE = s.run(func(ctx context.Context) error {
		return c.exit(s.change(ctx, c, s.oneApp((*app.App).PlanRestart)))
	})
	return cmd
}

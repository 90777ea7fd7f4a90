package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
)

func (s *session) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback",
		Short:   "Deploy an earlier revision of an app",
		Example: s.examples("rollback -a web", "rollback -a web --to 3 -c"),
	}
	var to int
	target := s.addAppFlags(cmd)
	s.addRevisionFlag(cmd, target, &to, "to", "Go back to this revision (default: the newest successful one before the current)")
	c := s.addDeployFlags(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		return c.exit(s.change(ctx, c, s.oneApp(target, func(target *app.App, ctx context.Context, options app.PlanOptions) (*app.Plan, error) {
			return target.PlanRollback(ctx, to, options)
		})))
	})
	return cmd
}

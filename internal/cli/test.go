package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
)

func (s *session) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test",
		Short:   "Run the test hooks of an app's chart, and show the logs of one that fails",
		Example: s.examples("test -a web", "test -a web --filter-name web-connection --logs"),
	}
	s.addAppFlags(cmd)
	c := s.addChangeFlags(cmd, filterFlags, dataLossFlag)
	c.tests = true
	cmd.Flags().BoolVar(&c.apply.allLogs, "logs", false, "Show the logs of every test")
	cmd.RunE = s.run(func(ctx context.Context) error {
		return c.exit(s.change(ctx, c, s.oneApp((*app.App).PlanTest)))
	})
	return cmd
}

func summarizeTests(plan *app.Plan) string {
	tests := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *clusterapply.Step) bool {
		return step.Wait != clusterapply.Reconcile || !step.Hook || !hooks.DoesWork(step.Object())
	})
	if len(tests) == 0 {
		return plan.App.Name + " has no tests to run"
	}
	return fmt.Sprintf("%s of %s passed", ui.Count(len(tests), "test"), plan.App.Name)
}

package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback",
		Short:   "Deploy an earlier revision of an app, or take back an environment's runs",
		Example: s.examples("rollback -a web", "rollback -a web --to 3 -c", "rollback -e production"),
	}
	var to string
	s.addAppFlags(cmd)
	s.addSkipAppFlag(cmd)
	cmd.Annotations = map[string]string{wholeWithoutApp: "true"}
	cmd.Flags().StringVar(&to, "to", "", "Go back to this `revision` (default: the newest successful one before the current); without -a, to this run")
	complete(cmd, "to", s.completeFromCluster(s.revisionNumbers))
	c := s.addDeployFlags(cmd)

	cmd.RunE = s.run(func(ctx context.Context) (err error) {
		if s.onEnvironment() {
			// An unset shell variable must not choose the last run.
			if to == "" && s.flags.Changed("to") {
				return errors.New("--to is empty; name a run that 'history -e' lists")
			}
			return c.exit(s.change(ctx, c, s.projectPlanner(project.Options{SkipSources: true},
				func(set *appset.Set, ctx context.Context, options app.PlanOptions) (*appset.Plan, error) {
					return set.PlanRollback(ctx, to, options)
				})))
		}
		var revision int
		if s.flags.Changed("to") {
			if revision, err = parseRevision(to); err != nil {
				return fmt.Errorf("invalid argument %q for \"--to\" flag: %w", to, err)
			}
		}
		return c.exit(s.change(ctx, c, s.oneApp(func(target *app.App, ctx context.Context, options app.PlanOptions) (*app.Plan, error) {
			return target.PlanRollback(ctx, revision, options)
		})))
	})
	return cmd
}

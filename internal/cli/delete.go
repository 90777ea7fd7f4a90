package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete",
		Short:   "Delete an app with its objects and its history",
		Example: s.examples("delete -a web", "delete -a web --orphan", "delete -e staging"),
	}
	s.addAppFlags(cmd)
	s.addSkipAppFlag(cmd)
	c := s.addDeleteFlags(cmd, prevAppFlag, filterFlags)
	cmd.RunE = s.run(func(ctx context.Context) error {
		if s.usesProject() {
			return c.exit(s.change(ctx, c, s.projectPlanner(project.Options{SkipSources: true}, (*appset.Set).PlanDelete)))
		}
		return c.exit(s.deleteApp(ctx, c, (*app.App).PlanDelete))
	})
	return cmd
}

// addDeleteFlags defines what delete shares with app-group delete.
func (s *session) addDeleteFlags(cmd *cobra.Command, more ...planGroup) *change {
	c := s.addChangeFlags(cmd, append(more, modeFlags, dataLossFlag, hooksFlag, diffFilterFlag, searchFlags, stepFlags("", true))...)
	c.deletes = true
	cmd.Flags().BoolVar(&c.plan.options.Orphan, "orphan", false, "Forget the app and leave its objects running")
	return c
}

// deleteApp counts a missing app as deleted.
func (s *session) deleteApp(ctx context.Context, c *change, makePlan appPlanner) error {
	err := s.change(ctx, c, s.oneApp(makePlan))
	if !errors.Is(err, app.ErrNotFound) {
		return err
	}
	s.ui.Notice(err.Error())
	if s.format == formatJSON {
		return s.ui.PlanJSON(&app.Plan{App: app.Ref{Name: s.app.name, Namespace: s.stateNamespace()}}, c.view.View, nil)
	}
	return nil
}

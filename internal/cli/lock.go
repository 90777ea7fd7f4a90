package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "lock",
		Short:       "Pin the version and digest of a project's remote charts in deployer.lock",
		Example:     s.examples("lock", "lock --update", "lock --update -a db"),
		Annotations: fullOutput(),
	}
	update := cmd.Flags().Bool("update", false, "Move each chart to the newest version in its range")
	s.addAllEnvironmentsFlags(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		options := s.allEnvironments()
		options.UpdateLock = *update
		changes, err := project.Lock(ctx, s.project.file(), options)
		if err != nil {
			return err
		}
		s.summary = []string{project.LockPath(s.project.file()) + " is up to date"}
		if len(changes) > 0 {
			s.summary = []string{ui.Count(len(changes), "change") + " in " + project.LockPath(s.project.file())}
		}
		return s.ui.LockChanges(changes)
	})
	return cmd
}

func (s *session) outdatedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "outdated",
		Short:       "Show the locked and the newest versions of a project's remote charts",
		Example:     s.examples("outdated", "outdated -o json --exit-code"),
		Annotations: fullOutput(),
	}
	exitCode := cmd.Flags().Bool("exit-code", false, "Exit with 2 if a chart has a newer version, in its range or not")
	s.addAllEnvironmentsFlags(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		charts, err := project.Versions(ctx, s.project.file(), s.allEnvironments())
		if err == nil {
			err = s.ui.ChartVersions(charts)
		}
		if err == nil && *exitCode && slices.ContainsFunc(charts, project.ChartVersions.Outdated) {
			return exitStatus{code: 2}
		}
		return err
	})
	return cmd
}

// addAllEnvironmentsFlags is for a command that reads a project, but takes no -e.
func (s *session) addAllEnvironmentsFlags(cmd *cobra.Command) {
	cmd.Annotations[wholeProject] = "true"
	s.addProjectFileFlags(cmd)
	cmd.Flags().StringSliceVarP(&s.project.apps, "app", "a", nil, "Only the apps of these `names`")
	s.addOutputFlag(cmd)
}

func (s *session) allEnvironments() project.Options {
	return project.Options{Apps: s.project.apps, Vars: s.project.vars, Warn: s.ui.Warn, Progress: s.ui.Notice}
}

package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "history",
		Short:       "List an app's revisions or an environment's runs, or show what a revision changed",
		Example:     s.examples("history -a web", "history -a web --revision 3", "history -e production"),
		Annotations: fullOutput(),
	}
	cmd.Annotations[wholeWithoutApp] = "true"
	var revision int
	s.addAppFlags(cmd)
	s.addRevisionFlag(cmd, &revision, "revision", "Show what this revision changed")
	view := &viewFlags{}
	addDiffLayoutFlags(cmd.Flags(), view, "diff-", true, true)
	// People look a revision up to see its line diffs, so they follow its summary even without -c.
	view.DiffByDefault = false
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if s.onEnvironment() {
			return s.listRuns(ctx)
		}
		target, err := s.open(ctx)
		if err != nil {
			return err
		}
		revisions, err := target.History(ctx)
		if err != nil {
			return err
		}
		if revision == 0 {
			return s.ui.History(s.app.name, revisions)
		}
		changes, err := target.RevisionChanges(ctx, revision, view.showSecrets)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(revisions, func(r history.Revision) bool { return r.Number == revision }); i >= 0 {
			s.ui.RevisionHeading(revisions[i])
		}
		return s.showDiff(comparison(changes), view)
	})
	return cmd
}

func (s *session) listRuns(ctx context.Context) error {
	if err := s.refuseFlags([]string{"revision"}, "a whole environment; name the app with -a"); err != nil {
		return err
	}
	p, err := s.loadProject(ctx, project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	runs, err := p.Runs(ctx)
	if err != nil {
		return err
	}
	return s.ui.Runs(p.Environment, runs)
}

func parseRevision(text string) (int, error) {
	if revision, err := strconv.Atoi(text); err == nil && revision > 0 {
		return revision, nil
	}
	return 0, errors.New("expected a revision number, 1 or more")
}

func (s *session) addRevisionFlag(cmd *cobra.Command, revision *int, name, usage string) {
	cmd.Flags().Var(&setter{kind: "int", set: func(text string) (err error) {
		*revision, err = parseRevision(text)
		return err
	}}, name, usage)
	complete(cmd, name, s.completeFromCluster(s.revisionNumbers))
}

package cli

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/history"
)

func (s *session) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "history",
		Short:       "List an app's revisions, or show what one changed",
		Example:     s.examples("history -a web", "history -a web --revision 3"),
		Annotations: fullOutput(),
	}
	var revision int
	f := s.addAppFlags(cmd)
	s.addRevisionFlag(cmd, f, &revision, "revision", "Show what this revision changed")
	view := &viewFlags{}
	addDiffLayoutFlags(cmd.Flags(), view, "diff-", true, true)
	// People look a revision up to see its line diffs, so they follow its summary even without -c.
	view.DiffByDefault = false
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		target, err := s.open(ctx, f)
		if err != nil {
			return err
		}
		revisions, err := target.History(ctx)
		if err != nil {
			return err
		}
		if revision == 0 {
			return s.ui.History(f.name, revisions)
		}
		changes, err := target.RevisionChanges(ctx, revision, view.showSecrets)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(revisions, func(r history.Revision) bool { return r.Number == revision }); i >= 0 {
			s.ui.RevisionHeading(revisions[i])
		}
		return s.showDiff(appset.Of(nil, comparison(changes)), view)
	})
	return cmd
}

func (s *session) addRevisionFlag(cmd *cobra.Command, f *appFlags, revision *int, name, usage string) {
	cmd.Flags().Var(&setter{kind: "int", set: func(text string) (err error) {
		if *revision, err = strconv.Atoi(text); err != nil || *revision < 1 {
			return errors.New("expected a revision number, 1 or more")
		}
		return nil
	}}, name, usage)
	complete(cmd, name, s.completeFromCluster(func(ctx context.Context) ([]string, error) { return s.revisionNumbers(ctx, f) }))
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
)

func (s *session) renameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rename",
		Short:   "Rename an app or move its state to another namespace; its objects stay as they are",
		Example: s.examples("rename -a web --new-name shop"),
	}
	var applyOptions app.ApplyOptions
	s.addAppFlags(cmd)
	newName := cmd.Flags().String("new-name", "", "The app's new `name`")
	newNamespace := cmd.Flags().String("new-namespace", "", "The new `namespace` of the app's state")
	complete(cmd, "new-namespace", s.completeFromCluster(s.namespaceNames))
	addLockTimeoutFlag(cmd.Flags(), "", &applyOptions)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if *newName == "" && *newNamespace == "" {
			return errors.New("Expected --new-name, --new-namespace or both")
		}
		options, err := s.planOptions(s.newPlanFlags())
		if err != nil {
			return err
		}
		from, err := s.findRecord(ctx)
		if err != nil {
			return err
		}
		to := app.Ref{Name: cmp.Or(*newName, from.Name()), Namespace: s.namespace, StateNamespace: cmp.Or(*newNamespace, from.Namespace())}
		s.ui.Notice(fmt.Sprintf("Renaming app '%s' (namespace: %s) to '%s' (namespace: %s)", from.Name(), from.Namespace(), to.Name, to.StateNamespace))
		if err := s.confirm(ctx); err != nil {
			return err
		}
		target, err := s.open(ctx)
		if err != nil {
			return err
		}
		s.summary = append(s.summary, "the app is now "+to.Name+" in namespace "+to.StateNamespace)
		return target.Rename(ctx, to, options, applyOptions)
	})
	return cmd
}

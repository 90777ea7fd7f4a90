package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/record"
)

func (s *session) appChangeCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "app-change",
		Aliases: []string{"ac", "app-changes", "appchange", "appchanges"},
		Short:   "Work with kapp's records of an app's deploys",
	}, s.appChangeListCommand(), s.appChangeCollectCommand())
}

func (s *session) appChangeListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "l"},
		Short:   "List app changes, newest first",
		Example: s.examples("app-change list -a web --after 2024-03-01"),
	}
	var before, after time.Time
	s.addAppFlags(cmd)
	timeFlag(cmd.Flags(), &before, "before", "Only changes that started before this time (RFC 3339 or YYYY-MM-DD)")
	timeFlag(cmd.Flags(), &after, "after", "Only changes that started after this time")
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		r, err := s.findRecord(ctx)
		if err != nil {
			return err
		}
		changes, err := r.Changes(ctx, s.client)
		if err != nil {
			return err
		}
		return s.ui.AppChanges(slices.DeleteFunc(changes, func(c record.StoredChange) bool {
			return !before.IsZero() && !c.StartedAt.Before(before) || !after.IsZero() && !c.StartedAt.After(after)
		}))
	})
	return cmd
}

func (s *session) appChangeCollectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "garbage-collect",
		Aliases: []string{"gc"},
		Short:   "Delete all but the newest app changes",
		Example: s.examples("app-change gc -a web --max 20"),
	}
	keep := 200
	s.addAppFlags(cmd)
	countFlag(cmd.Flags(), "max", "200", "App changes to keep", func(n int) { keep = n })

	cmd.RunE = s.run(func(ctx context.Context) error {
		r, err := s.findRecord(ctx)
		if err != nil {
			return err
		}
		s.ui.Notice(fmt.Sprintf("Keeping at most %d app changes of app '%s' (namespace: %s)", keep, r.Name(), r.Namespace()))
		if err := s.confirm(ctx); err != nil {
			return err
		}
		kept, deleted, err := r.TrimChanges(ctx, s.client, keep)
		if err != nil {
			return err
		}
		s.ui.Line(fmt.Sprintf("Kept %d, deleted %d app changes", kept, deleted))
		return nil
	})
	return cmd
}

package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

// History returns the app's revisions without their objects, oldest first.
func (a *App) History(ctx context.Context) ([]history.Revision, error) {
	_, revisions, err := a.revisions(ctx)
	return revisions, err
}

// RevisionChanges returns how a revision's manifests differ from those of the stored one before it.
func (a *App) RevisionChanges(ctx context.Context, number int, showSecrets bool) ([]*diff.Change, error) {
	s, revisions, err := a.revisions(ctx)
	if err != nil {
		return nil, err
	}
	after, err := a.revision(ctx, s.Store, revisions, number)
	if err != nil {
		return nil, err
	}
	var before history.Revision
	if i := slices.IndexFunc(revisions, func(r history.Revision) bool { return r.Number == number }); i > 0 {
		if before, err = s.Store.Get(ctx, revisions[i-1].Number); err != nil {
			return nil, err
		}
	} else if number > 1 {
		a.warn(fmt.Sprintf("the revisions before %d are no longer stored, so all of it shows as new", number))
	}
	changes, err := CompareFiles(before.Objects, after.Objects, true)
	if err != nil || showSecrets {
		return changes, err
	}
	masker, err := a.maskerOf(ctx, s, before, after)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		masker.Change(change)
	}
	return changes, nil
}

func (a *App) revisions(ctx context.Context) (*state.State, []history.Revision, error) {
	s, err := a.existingState(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	if s.Store == nil {
		return nil, nil, errNoHistory
	}
	if s.StoreOrphaned {
		return s, nil, nil
	}
	revisions, err := s.Store.List(ctx)
	return s, revisions, err
}

func (a *App) revision(ctx context.Context, secrets *history.Store, stored []history.Revision, number int) (history.Revision, error) {
	if !slices.ContainsFunc(stored, func(r history.Revision) bool { return r.Number == number }) {
		return history.Revision{}, fmt.Errorf("app '%s' has no revision %d: see its history", a.ref.Name, number)
	}
	return secrets.Get(ctx, number)
}

var errNoHistory = errors.New("a labelled app has no history")

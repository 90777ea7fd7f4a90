package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/mask"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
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
	after, err := a.revision(ctx, s.store, revisions, number)
	if err != nil {
		return nil, err
	}
	var before history.Revision
	if i := slices.IndexFunc(revisions, func(r history.Revision) bool { return r.Number == number }); i > 0 {
		if before, err = s.store.Get(ctx, revisions[i-1].Number); err != nil {
			return nil, err
		}
	} else if number > 1 {
		a.warn(fmt.Sprintf("the revisions before %d are no longer stored, so all of it shows as new", number))
	}
	return CompareFiles(before.Objects, after.Objects, showSecrets)
}

func (a *App) revisions(ctx context.Context) (*state, []history.Revision, error) {
	s, err := a.existingState(ctx, "")
	if err != nil {
		return nil, nil, err
	}
	if s.store == nil {
		return nil, nil, errNoHistory
	}
	revisions, err := s.store.List(ctx)
	return s, revisions, err
}

func (a *App) revision(ctx context.Context, store *history.Store, stored []history.Revision, number int) (history.Revision, error) {
	if !slices.ContainsFunc(stored, func(r history.Revision) bool { return r.Number == number }) {
		return history.Revision{}, fmt.Errorf("app '%s' has no revision %d: see its history", a.ref.Name, number)
	}
	return store.Get(ctx, number)
}

// CompareFiles returns the changes between two sets of manifests, without a
// cluster. The Config documents of either say what to mask, and are not compared.
func CompareFiles(before, after []*resources.Object, showSecrets bool) ([]*diff.Change, error) {
	cfg, _, err := config.Extract(slices.Concat(before, after), func(error) {})
	if err != nil {
		return nil, err
	}
	old, oldErr := byKey(before)
	current, currentErr := byKey(after)
	if err := errors.Join(oldErr, currentErr); err != nil {
		return nil, err
	}
	var changes []*diff.Change
	for key := range sets.KeySet(old).Union(sets.KeySet(current)) {
		if change := diff.Compare(old[key], current[key]); change.Op != diff.Noop {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b *diff.Change) int { return compareForDisplay(a.Object(), b.Object()) })
	masker := mask.New(cfg)
	for _, change := range changes {
		change.Mask(masker, showSecrets)
	}
	return changes, nil
}

func byKey(objects []*resources.Object) (map[resources.Key]*resources.Object, error) {
	_, objects, err := config.Extract(objects, func(error) {})
	errs := []error{err}
	keyed := map[resources.Key]*resources.Object{}
	for _, o := range objects {
		o = o.Clone()
		o.SetName(cmp.Or(o.GetName(), o.GetGenerateName()))
		errs = append(errs, normalize.Input(o))
		keyed[o.Key()] = o
	}
	return keyed, errors.Join(errs...)
}

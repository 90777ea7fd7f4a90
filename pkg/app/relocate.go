package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/history"
)

func (s *session) store() *history.Store {
	r := s.held.Record()
	return history.NewStore(s.connection(), r.Namespace(), r.Name())
}

// withStore runs do on the app's Secrets. A user who may not use them still
// deploys, with one warning.
func (s *session) withStore(do func(*history.Store) error) error {
	if s.held == nil || s.stateless {
		return nil
	}
	err := do(s.store())
	if s.stateless = cluster.IsDenied(err); s.stateless {
		s.app.warn(fmt.Sprintf("you may not write Secrets in namespace %s, so no revision is stored: there is no rollback to this deploy, and the next one is slower",
			s.held.Record().Namespace()))
		return nil
	}
	return err
}

// relocate moves the record, and with another app name the history too. The
// history is copied first, so that a crash leaves it whole under either name.
func (s *session) relocate(ctx context.Context, namespace, configMapName string) error {
	if err := s.dropOtherCopy(ctx); err != nil {
		return err
	}
	from := s.held.Record()
	if from.Namespace() == namespace && from.ConfigMap.GetName() == configMapName {
		return nil
	}
	// A signal must not leave the state under two names.
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	name := strings.TrimSuffix(configMapName, record.Suffix)
	if from.Namespace() == namespace && from.Name() == name {
		return s.held.Move(ctx, namespace, configMapName)
	}
	if err := s.beginRename(ctx, namespace, name); err != nil {
		return err
	}
	oldStore, newStore := s.store(), history.NewStore(s.connection(), namespace, name)
	err := s.withStore(func(*history.Store) error {
		if err := newStore.Clear(ctx); err != nil {
			return err
		}
		return oldStore.CopyTo(ctx, newStore)
	})
	if err != nil {
		return err
	}
	if err := s.held.Move(ctx, namespace, configMapName); err != nil {
		return err
	}
	if err := s.withStore(func(*history.Store) error { return oldStore.Clear(ctx) }); err != nil {
		return err
	}
	return s.update(ctx, (*record.Record).ClearOtherName)
}

// beginRename notes in the record where its copy will be, and which release name the app's chart has had.
func (s *session) beginRename(ctx context.Context, namespace, name string) error {
	release, err := s.store().Release(ctx)
	if err != nil && !cluster.IsDenied(err) && !errors.Is(err, history.ErrDamaged) {
		return err
	}
	hasChart := release != nil || errors.Is(err, history.ErrDamaged)
	return s.update(ctx, func(r *record.Record) {
		if r.SetOtherName(namespace, name); hasChart {
			r.ReleaseName = cmp.Or(r.ReleaseName, r.Name())
		}
	})
}

// dropOtherCopy deletes the state that a killed rename has left under the app's other name. A record
// exists only where the history is whole, so whichever name is used next may keep its copy.
func (s *session) dropOtherCopy(ctx context.Context) error {
	if s.held == nil {
		return nil
	}
	own := s.held.Record()
	namespace, name, found := own.OtherName()
	if !found {
		return nil
	}
	// kapp's rename may have moved the record, with its annotations, to that very name.
	if namespace != own.Namespace() || name != own.Name() {
		if err := s.deleteCopy(ctx, namespace, name); cluster.IsDenied(err) {
			s.app.warn(fmt.Sprintf("an unfinished rename may have left state of app '%s' in namespace %s: %v", name, namespace, err))
		} else if err != nil {
			return fmt.Errorf("cleaning up after an unfinished rename: %w", err)
		}
	}
	return s.update(ctx, (*record.Record).ClearOtherName)
}

// deleteCopy deletes the record and the Secrets under a name, unless they are another app's by now.
func (s *session) deleteCopy(ctx context.Context, namespace, name string) error {
	own := s.held.Record()
	other, err := record.Find(ctx, s.client, namespace, name)
	switch {
	case err != nil:
		return err
	case other.Record == nil:
	case other.Record.Selector() != own.Selector():
		return nil
	case other.Record.Lock.HeldAt(s.client.Now()):
		return fmt.Errorf("the app is also named '%s', and is locked under that name by %s", name, other.Record.Lock.Holder)
	default:
		if _, err := s.client.DeleteUnchanged(ctx, other.Record.ConfigMap); err != nil {
			return err
		}
	}
	store := history.NewStore(s.connection(), namespace, name)
	text, err := store.Record(ctx)
	if label := decodeBackup(text).LabelValue; err != nil || label != "" && label != own.Spec.LabelValue {
		return err
	}
	return store.Clear(ctx)
}

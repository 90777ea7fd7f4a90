package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/history"
)

// Relocate moves the record, and with another app name the history too. The
// history is copied first, so that a crash leaves it whole under either name.
func (s *Session) Relocate(ctx context.Context, namespace, configMapName string) error {
	if err := s.DropOtherCopy(ctx); err != nil {
		return err
	}
	from := s.held.Record()
	if from.Namespace() == namespace && from.ConfigMap.GetName() == configMapName {
		return nil
	}
	// A signal must not leave the state under two names.
	ctx, cancel := record.Outlive(ctx, cleanupTime)
	defer cancel()
	name := strings.TrimSuffix(configMapName, record.Suffix)
	if from.Namespace() == namespace && from.Name() == name {
		return s.held.Move(ctx, namespace, configMapName)
	}
	if err := s.beginRename(ctx, namespace, name); err != nil {
		return err
	}
	oldStore, newStore := s.Store(), App{Client: s.Client}.store(namespace, name)
	err := s.withStore(func() error {
		if err := newStore.Clear(ctx); err != nil {
			return err
		}
		return oldStore.CopyTo(ctx, newStore, withReleaseName(s.held.Record().ReleaseName))
	})
	if err != nil {
		return err
	}
	if err := s.held.Move(ctx, namespace, configMapName); err != nil {
		return err
	}
	if err := s.withStore(func() error { return oldStore.Clear(ctx) }); err != nil {
		return err
	}
	return s.Update(ctx, (*record.Record).ClearOtherName)
}

// beginRename notes in the record where its copy will be, and which release name the app's chart has had.
func (s *Session) beginRename(ctx context.Context, namespace, name string) error {
	release, err := s.Store().Release(ctx)
	if err != nil && !cluster.IsDenied(err) && !errors.Is(err, history.ErrDamaged) {
		return err
	}
	hasChart := release != nil || errors.Is(err, history.ErrDamaged)
	return s.Update(ctx, func(r *record.Record) {
		if r.SetOtherName(namespace, name); hasChart {
			r.ReleaseName = cmp.Or(r.ReleaseName, r.Name())
		}
	})
}

// DropOtherCopy deletes the state that a killed rename has left under the app's other name. A record
// Exists only where the history is whole, so whichever name is used next may keep its copy.
func (s *Session) DropOtherCopy(ctx context.Context) error {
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
			s.warn(fmt.Sprintf("an unfinished rename may have left state of app '%s' in namespace %s: %v", name, namespace, err))
		} else if err != nil {
			return fmt.Errorf("cleaning up after an unfinished rename: %w", err)
		}
	}
	return s.Update(ctx, (*record.Record).ClearOtherName)
}

// deleteCopy deletes the record and the Secrets under a name, unless they are another app's by now.
func (s *Session) deleteCopy(ctx context.Context, namespace, name string) error {
	own := s.held.Record()
	other, err := record.Find(ctx, s.Client, namespace, name)
	switch {
	case err != nil:
		return err
	case other.Record == nil:
	case other.Record.Selector() != own.Selector():
		return nil
	case other.Record.Lock.HeldAt(s.Client.Now()):
		return fmt.Errorf("the app is also named '%s', and is locked under that name by %s", name, other.Record.Lock.Holder)
	default:
		if _, err := s.Client.DeleteUnchanged(ctx, other.Record.ConfigMap); err != nil {
			return err
		}
	}
	store := App{Client: s.Client}.store(namespace, name)
	text, err := store.Record(ctx)
	if label := decodeBackup(text).LabelValue; err != nil || label != "" && label != own.Spec.LabelValue {
		return err
	}
	return store.Clear(ctx)
}

// Delete deletes the state that a plan has read, the record last.
func (s *Session) Delete(ctx context.Context, planned *State) error {
	if s.held == nil {
		return nil
	}
	if _, _, err := s.Record().TrimChanges(ctx, s.Client, 0); err != nil {
		return err
	}
	if err := helmstore.Parse(s.Record().HelmRecords).DeleteAside(ctx, s.Client); cluster.IsDenied(err) {
		s.warn(fmt.Sprintf("the records that were set aside from Helm stay behind: %v", err))
	} else if err != nil {
		return err
	}
	if err := s.Store().Clear(ctx); cluster.IsDenied(err) {
		s.warn(fmt.Sprintf("any revisions of the app stay behind: %v", err))
	} else if err != nil {
		return err
	}
	if err := s.DropDuplicate(ctx, planned); err != nil {
		return err
	}
	held := s.held
	s.held = nil
	return held.Remove(ctx)
}

// DropDuplicate deletes the second record that a plan has found, if any.
func (s *Session) DropDuplicate(ctx context.Context, planned *State) (err error) {
	if planned.Duplicate != nil {
		_, err = s.Client.Delete(ctx, planned.Duplicate)
	}
	return err
}

package app

import (
	"context"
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
	return s.withStore(func(*history.Store) error { return oldStore.Clear(ctx) })
}

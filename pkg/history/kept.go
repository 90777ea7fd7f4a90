package history

import (
	"context"
	"errors"

	"github.com/deployer/deployer/pkg/connection"
)

// Kept names the copy of a removed app's store, from which a rollback brings the app back.
type Kept struct {
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
}

// NewKept returns the place in a namespace for an app that a run removes.
func NewKept(namespace, run, app string) Kept { return Kept{namespace, hashedKey("removed", run, app)} }

// Store returns the copy.
func (k Kept) Store(conn *connection.Connection) *Store { return NewStore(conn, k.Namespace, k.Key) }

// Fill copies an app's store, unless that is done already or it has no revision. A last Secret marks the copy as whole.
func (k Kept) Fill(ctx context.Context, conn *connection.Connection, from *Store) error {
	if done, err := k.Revisions(ctx, conn); err != nil || len(done) > 0 {
		return err
	}
	if revisions, err := from.List(ctx); err != nil || len(revisions) == 0 {
		return err
	}
	to := k.Store(conn)
	if err := from.CopyTo(ctx, to, nil); err != nil {
		return err
	}
	return to.save(ctx, to.name("whole"), map[string]string{}, map[string]string{}, true, false)
}

// Revisions lists those of the copy. There are none unless it is whole.
func (k Kept) Revisions(ctx context.Context, conn *connection.Connection) ([]Revision, error) {
	s := k.Store(conn)
	if _, _, err := s.loadPart(ctx, s.name("whole")); errors.Is(err, errMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.List(ctx)
}

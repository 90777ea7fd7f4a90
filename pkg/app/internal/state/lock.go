package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
)

// cleanupTime bounds the bookkeeping that has to happen even after a signal.
const cleanupTime = 10 * time.Second

// Session is the time in which this process holds the app's lock.
type Session struct {
	// Client stops writing when the lock is lost.
	Client *cluster.Client
	// Later is set if the state had to be read again to take the lock. The plan must then be made again.
	Later *State

	warn func(string)
	read *State
	// held is nil where there is no lock, as for a labelled app.
	held *record.Held
	// stateless means that the user may not write the app's Secrets.
	stateless bool
}

// LockOptions say how to take the lock.
type LockOptions struct {
	// Account names the holder to others.
	Account string
	Timeout time.Duration
	// IfGone is the error for an app that no longer exists. With nil it gets a new record.
	IfGone error
	// ReadAgain says that the state is known to be out of date.
	ReadAgain bool
}

// Unlocked returns a session for work that no lock can or need cover.
func (a App) Unlocked(read *State) *Session {
	return &Session{Client: a.Client, warn: a.Warn, read: read}
}

// Record returns the record as it was last stored, or read.
func (s *Session) Record() *record.Record {
	if s.held == nil {
		return s.read.Record
	}
	return s.held.Record()
}

// Locked reports whether the session has a lock, and so a record to write.
func (s *Session) Locked() bool { return s.held != nil }

// Lock takes the app's lock, and returns a context that ends if the lock is lost. The write that
// takes it also makes an edit, unless the record has changed since it was read.
func (a App) Lock(ctx context.Context, read *State, options LockOptions, edit func(*record.Record)) (*Session, context.Context, error) {
	s := a.Unlocked(read)
	if read.Store == nil {
		return s, ctx, nil
	}
	holder := fmt.Sprintf("%s (pid %d)", options.Account, os.Getpid())
	deadline := time.Now().Add(options.Timeout)
	for stale := read.Locked || options.ReadAgain; ; stale = true {
		current, first := read.Record, edit
		if stale {
			var err error
			if s.Later, err = a.ReadAgain(ctx, read); err != nil {
				return nil, nil, err
			}
			switch current = s.Later.Record; {
			case current.Stored():
				first = NoEdit
			case !s.Later.Exists && options.IfGone != nil:
				return nil, nil, options.IfGone
			default:
				// A new record is written with the edit, because one without settings would look like kapp's.
				if !s.Later.PlainTaken {
					current.ConfigMap.SetName(read.Record.ConfigMap.GetName())
				}
			}
		}
		if lock := current.Lock; lock.HeldAt(a.Client.Now()) {
			if err := a.awaitLock(ctx, lock, deadline); err != nil {
				return nil, nil, err
			}
			continue
		}
		held, locked, err := record.Acquire(ctx, a.Client, current, holder, first)
		if err == nil {
			s.held, s.Client = held, a.Client.WithWriteCheck(held.Check)
			return s, locked, nil
		}
		if !errors.Is(err, record.ErrMoved) {
			return nil, nil, err
		}
	}
}

// NoEdit leaves a record as it is.
func NoEdit(*record.Record) {}

func (a App) awaitLock(ctx context.Context, lock record.Lock, deadline time.Time) error {
	if !time.Now().Before(deadline) {
		return refusal.Errorf(refusal.Locked, "app '%s' is locked by %s, who is changing it; wait for that with %s. If that process has died, its lock lapses in %s",
			a.Name, lock.Holder, option.LockTimeout, lock.Expires.Sub(a.Client.Now()).Round(time.Second))
	}
	a.Warn(fmt.Sprintf("waiting for the app's lock, held by %s", lock.Holder))
	return cluster.Sleep(ctx, wait.Jitter(200*time.Millisecond, 1))
}

// Update edits the record, if the app has one.
func (s *Session) Update(ctx context.Context, edit func(*record.Record)) error {
	if s.held == nil {
		return nil
	}
	return s.held.Update(ctx, edit)
}

// Release frees the lock with a last edit, even if ctx has ended.
func (s *Session) Release(ctx context.Context, edit func(*record.Record)) error {
	if s.held == nil {
		return nil
	}
	ctx, cancel := record.Outlive(ctx, cleanupTime)
	defer cancel()
	held := s.held
	s.held = nil
	return held.Release(ctx, edit)
}

// Store returns the app's Secrets.
func (s *Session) Store() *history.Store { return s.storeThrough(s.Client) }

func (s *Session) storeThrough(client *cluster.Client) *history.Store {
	return App{Client: client}.store(s.Record().Namespace(), s.Record().Name())
}

// withStore runs do on the app's Secrets. A user who may not use them still
// deploys, with one warning.
func (s *Session) withStore(do func() error) error {
	if s.held == nil || s.stateless {
		return nil
	}
	err := do()
	if s.stateless = cluster.IsDenied(err); s.stateless {
		s.warn(fmt.Sprintf("you may not write Secrets in namespace %s, so no revision is stored: there is no rollback to this deploy, and the next one is slower",
			s.held.Record().Namespace()))
		return nil
	}
	return err
}

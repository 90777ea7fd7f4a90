package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/connection"
)

// cleanupTime bounds the bookkeeping that has to happen even after a signal.
const cleanupTime = 10 * time.Second

// session is the time in which this process holds the app's lock.
type session struct {
	app     *App
	options ApplyOptions
	// held is nil for a labelled app, which has no lock.
	held *record.Held
	// later is set if the state had to be read again to take the lock. The plan must then be made again.
	later *state
	// client stops writing when the lock is lost.
	client *cluster.Client
	// stateless means that the user may not write the app's Secrets.
	stateless bool
}

func (s *session) connection() *connection.Connection { return (*connection.Connection)(s.client) }

// unlocked returns a session for work that no lock can or need cover.
func (a *App) unlocked(options ApplyOptions) *session {
	return &session{app: a, options: options, client: a.client}
}

// lock takes the app's lock, and returns a context that ends if the lock is lost. The write that
// takes it also makes an edit, unless the record has changed since it was read. If the app is gone
// by now, only a deploy goes on.
func (a *App) lock(ctx context.Context, why purpose, read *state, r *request, options ApplyOptions, edit func(*record.Record)) (*session, context.Context, error) {
	s := a.unlocked(options)
	if read.store == nil {
		return s, ctx, nil
	}
	holder := fmt.Sprintf("%s (pid %d)", a.user(), os.Getpid())
	deadline := time.Now().Add(options.LockTimeout)
	for stale := read.locked; ; stale = true {
		current, first := read.Record, edit
		if stale {
			var err error
			if s.later, err = a.readState(ctx, r.formerName, r.now); err != nil {
				return nil, nil, err
			}
			switch current = s.later.Record; {
			case current.Stored():
				first = noEdit
			case !s.later.exists && why != toDeploy:
				return nil, nil, a.notFound()
			default:
				// A new record is written with the edit, because one without settings would look like kapp's.
				if !s.later.PlainTaken {
					current.ConfigMap.SetName(read.Record.ConfigMap.GetName())
				}
			}
		}
		if lock := current.Lock; lock.HeldAt(a.client.Now()) {
			if err := a.awaitLock(ctx, lock, deadline); err != nil {
				return nil, nil, err
			}
			continue
		}
		held, locked, err := record.Acquire(ctx, a.client, current, holder, first)
		if err == nil {
			s.held, s.client = held, a.client.WithWriteCheck(held.Check)
			return s, locked, nil
		}
		if !errors.Is(err, record.ErrMoved) {
			return nil, nil, err
		}
	}
}

func noEdit(*record.Record) {}

func (a *App) awaitLock(ctx context.Context, lock record.Lock, deadline time.Time) error {
	if !time.Now().Before(deadline) {
		return fmt.Errorf("app '%s' is locked by %s, who is changing it; wait for that with --lock-timeout. If that process has died, its lock lapses in %s",
			a.ref.Name, lock.Holder, lock.Expires.Sub(a.client.Now()).Round(time.Second))
	}
	a.warn(fmt.Sprintf("waiting for the app's lock, held by %s", lock.Holder))
	return cluster.Sleep(ctx, wait.Jitter(200*time.Millisecond, 1))
}

// update edits the record, if the app has one.
func (s *session) update(ctx context.Context, edit func(*record.Record)) error {
	if s.held == nil {
		return nil
	}
	return s.held.Update(ctx, edit)
}

// release frees the lock with a last edit, even if ctx has ended.
func (s *session) release(ctx context.Context, edit func(*record.Record)) error {
	if s.held == nil {
		return nil
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	held := s.held
	s.held = nil
	return held.Release(ctx, edit)
}

// cleanupContext returns a context that outlives ctx by the time for cleaning up.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	outliving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupTime, cancel) })
	return outliving, func() { stop(); cancel() }
}

package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
)

// stateOf says where an app's state is.
func (a *App) stateOf(ref Ref) state.App {
	return state.App{Client: a.client, Namespace: ref.StateNamespace, Name: ref.Name, Warn: a.warn}
}

func (a *App) readState(ctx context.Context, formerName string, now time.Time) (*state.State, error) {
	return a.stateOf(a.ref).Read(ctx, formerName, now)
}

// existingState is readState for what needs the app to exist.
func (a *App) existingState(ctx context.Context, formerName string) (*state.State, error) {
	s, err := a.readState(ctx, formerName, time.Now())
	if err == nil && !s.Exists {
		return nil, a.notFound()
	}
	return s, err
}

// Rename moves the app's record and history to another name or namespace. Its objects stay as they are.
func (a *App) Rename(ctx context.Context, to Ref, options PlanOptions, applyOptions ApplyOptions) error {
	to, err := Ref{Name: cmp.Or(to.Name, a.ref.Name), Namespace: cmp.Or(to.StateNamespace, to.Namespace, a.ref.StateNamespace)}.checked()
	if err != nil {
		return err
	}
	r, err := newRequest(options, time.Now())
	if err != nil {
		return err
	}
	lock := state.LockOptions{Account: a.user(), Timeout: applyOptions.LockTimeout, IfGone: a.notFound()}
	s, err := a.existingState(ctx, "")
	if errors.Is(err, ErrNotFound) {
		return a.stateOf(a.ref).FinishRename(ctx, a.stateOf(to), lock)
	} else if err != nil {
		return err
	}
	if _, labelled := to.selector(); labelled || s.Store == nil {
		return errors.New("a labelled app has no record to rename")
	}
	return a.stateOf(a.ref).Rename(ctx, s, a.stateOf(to), r.suffixRecordName, lock)
}

// visibleApps is record.VisibleApps, which the plans of a batch share.
func (a *App) visibleApps(ctx context.Context) (record.Apps, error) {
	type appsIn string
	read := func() (record.Apps, error) { return record.VisibleApps(ctx, a.client, a.ref.StateNamespace) }
	// The namespace matters only to a user who may not list them all.
	if apps, err := cluster.Once(a.client, appsIn(""), read); err != nil || apps.Complete {
		return apps, err
	}
	return cluster.Once(a.client, appsIn(a.ref.StateNamespace), read)
}

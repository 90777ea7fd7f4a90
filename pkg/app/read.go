package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/state"
)

// planFrom reads a source, the cluster's kinds and the app's state all at once, and plans the deploy.
func (a *App) planFrom(ctx context.Context, r *request, read setReader) (_ *Plan, err error) {
	defer func() { err = a.redactError(err) }()
	var s *state.State
	var search *liveSearch
	var reading errgroup.Group
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	readState := sync.OnceValues(func() (*state.State, error) { return a.readState(ctx, r.formerName, r.now) })
	reading.Go(func() (err error) {
		if s, err = readState(); err == nil {
			search, err = a.startSearch(ctx, r, s)
		}
		return err
	})
	set, err := read(ctx, readState)
	if err != nil {
		return nil, err
	}
	if err := reading.Wait(); err != nil {
		return nil, cmp.Or(set.mistakes, err)
	}
	for attempt := 0; ; attempt++ {
		plan, err := a.planSet(ctx, r, set, s, search)
		if err == nil || attempt == 5 {
			return plan, err
		}
		// Planning takes no lock, so the error may come from another deploy that ran meanwhile.
		ctx = a.client.WithoutBatch(ctx)
		later, laterErr := a.readState(ctx, r.formerName, r.now)
		if laterErr != nil || later.SameAs(s) && !later.Locked {
			return nil, err
		}
		if set, err = set.from(ctx, later); err != nil {
			return nil, err
		}
		s, search = later, nil
	}
}

// planSet plans the deploy of a desired set from one reading of the app's state.
// search is nil unless it has been started.
func (a *App) planSet(ctx context.Context, r *request, set *desiredSet, s *state.State, search *liveSearch) (plan *Plan, err error) {
	if search == nil {
		if search, err = a.startSearch(ctx, r, s); err != nil {
			return nil, err
		}
	}
	sc, err := a.deployScope(ctx, r, s, search, set)
	if err == nil {
		plan, err = planDeploy(ctx, sc, set)
	}
	if lost, ok := errors.AsType[*guard.LostRecordError](err); ok {
		a.warn(fmt.Sprintf("no app has the label %s=%s: app %q takes it over, with every object that carries it",
			names.AppLabel, manifest.Label(lost.Live, names.AppLabel), a.ref.Name))
		return a.planSet(ctx, r, set, s.RecoveredFrom(lost.Live), nil)
	}
	if err = errors.Join(set.mistakes, err); err != nil {
		return nil, err
	}
	plan.Refusal = a.redactError(plan.Refusal)
	plan.again = func(ctx context.Context, later *state.State) (*Plan, error) {
		set, err := set.from(ctx, later)
		if err != nil {
			return nil, err
		}
		return a.planSet(ctx, r, set, later, nil)
	}
	return plan, nil
}

// readExisting returns the scope of a plan that needs no input. allKinds looks
// for the app's objects beyond the recorded kinds.
func (a *App) readExisting(ctx context.Context, why purpose, options PlanOptions, allKinds bool) (*scope, error) {
	r, err := newRequest(options, time.Now())
	if err != nil {
		return nil, err
	}
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	s, err := a.existingState(ctx, r.formerName)
	if err != nil {
		return nil, err
	}
	return a.storedScope(ctx, why, r, s, allKinds)
}

// planExisting runs the stages of a plan that needs no input.
func (a *App) planExisting(ctx context.Context, why purpose, options PlanOptions, stages func(context.Context, *scope) (*Plan, error)) (*Plan, error) {
	sc, err := a.readExisting(ctx, why, options, why == toDelete)
	if err != nil {
		return nil, err
	}
	return runStages(ctx, sc, stages)
}

// planStored is planExisting from a state that has been read.
func (a *App) planStored(ctx context.Context, why purpose, r *request, s *state.State, stages func(context.Context, *scope) (*Plan, error)) (*Plan, error) {
	sc, err := a.storedScope(ctx, why, r, s, why == toDelete)
	if err != nil {
		return nil, err
	}
	return runStages(ctx, sc, stages)
}

// runStages lets an apply repeat the stages under the lock.
func runStages(ctx context.Context, sc *scope, stages func(context.Context, *scope) (*Plan, error)) (*Plan, error) {
	plan, err := stages(ctx, sc)
	if err != nil {
		return nil, sc.app.redactError(err)
	}
	plan.again = func(ctx context.Context, later *state.State) (*Plan, error) {
		return sc.app.planStored(ctx, sc.purpose, sc.request, later, stages)
	}
	return plan, nil
}

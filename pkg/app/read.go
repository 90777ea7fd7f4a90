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
	b := basis{app: a, purpose: toDeploy, request: r, state: s, input: set, search: search, planner: planInput}
	plan, err := b.plan(ctx)
	// Planning takes no lock, so an error may come from another deploy that ran meanwhile.
	for attempt := 0; err != nil && attempt < 5; attempt++ {
		a.client.SetBatch(nil)
		later, laterErr := a.stateOf(a.ref).ReadAgain(ctx, s)
		if laterErr != nil || later.SameAs(s) && !later.Locked {
			break
		}
		plan, err = b.replan(ctx, later)
		s = later
	}
	return plan, err
}

// planInput is the planner of a deploy.
func planInput(ctx context.Context, b basis) (plan *Plan, err error) {
	b.restoreSettings()
	sc, err := b.deployScope(ctx, b.input)
	if err == nil {
		plan, err = planDeploy(ctx, sc, b.input)
	}
	if lost, ok := errors.AsType[*guard.LostRecordError](err); ok {
		b.app.warn(fmt.Sprintf("no app has the label %s=%s: app %q takes it over, with every object that carries it",
			names.AppLabel, manifest.Label(lost.Live, names.AppLabel), b.app.ref.Name))
		b.state, b.search = b.state.RecoveredFrom(lost.Live), nil
		return b.plan(ctx)
	}
	return plan, errors.Join(b.input.mistakes, err)
}

// existing returns the basis of a plan that needs no input.
func (a *App) existing(ctx context.Context, why purpose, options PlanOptions) (basis, error) {
	r, err := newRequest(options, time.Now())
	if err != nil {
		return basis{}, err
	}
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	s, err := a.existingState(ctx, r.formerName)
	return basis{app: a, purpose: why, request: r, state: s}, err
}

// readExisting returns the scope of such a plan. allKinds looks for the app's objects beyond the recorded kinds.
func (a *App) readExisting(ctx context.Context, options PlanOptions, allKinds bool) (*scope, error) {
	b, err := a.existing(ctx, toWait, options)
	if err != nil {
		return nil, err
	}
	return b.storedScope(ctx, allKinds)
}

// planExisting runs the stages of a plan that needs no input.
func (a *App) planExisting(ctx context.Context, why purpose, options PlanOptions, stages func(context.Context, *scope) (*Plan, error)) (*Plan, error) {
	b, err := a.existing(ctx, why, options)
	if err != nil {
		return nil, err
	}
	b.planner = func(ctx context.Context, b basis) (*Plan, error) {
		sc, err := b.storedScope(ctx, why == toDelete)
		if err != nil {
			return nil, err
		}
		return stages(ctx, sc)
	}
	return b.plan(ctx)
}

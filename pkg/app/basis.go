package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/pkg/app/internal/state"
)

// basis is all that a plan is made from. A plan keeps it, and the only way to plan again is to
// change a part of the basis and to call plan. approval.go then says whether the result may be applied.
type basis struct {
	app     *App
	purpose purpose
	request *request
	state   *state.State
	// input is nil for a plan that has none, such as a delete.
	input *desiredSet
	// search is nil unless the listing of the objects has been started ahead. It serves one plan.
	search *liveSearch
	// planner lists the app's objects and runs the stages.
	planner func(context.Context, basis) (*Plan, error)
}

func (b basis) plan(ctx context.Context) (*Plan, error) {
	if err := b.checkNotExporting(); err != nil {
		return nil, err
	}
	plan, err := b.planner(ctx, b)
	if err == nil && b.request.Project == nil {
		err = forecastAmong(ctx, []*Plan{plan}, append(slices.Clip(b.request.After), plan))
	}
	if err != nil {
		return nil, b.app.redactError(err)
	}
	plan.Refusal = b.app.redactError(plan.Refusal)
	return plan, nil
}

// from returns the basis with another reading of the state. A chart is rendered again,
// since a deploy that came in between has recorded its own random values.
func (b basis) from(ctx context.Context, later *state.State) (_ basis, err error) {
	if b.state, b.search = later, nil; b.input != nil && b.input.reread != nil {
		b.input, err = b.input.reread(ctx, func() (*state.State, error) { return later, nil })
	}
	return b, err
}

// replan plans from a later state of the app.
func (b basis) replan(ctx context.Context, later *state.State) (*Plan, error) {
	b, err := b.from(ctx, later)
	if err != nil {
		return nil, err
	}
	return b.plan(ctx)
}

// remake plans the same manifests with other options. It fails if another deploy has come in between.
func (b basis) remake(ctx context.Context, r request) (*Plan, error) {
	s, err := b.app.stateOf(b.app.ref).ReadAgain(ctx, b.state)
	if err != nil {
		return nil, err
	}
	if !s.SameAs(b.state) {
		return nil, fmt.Errorf("another deploy has changed app '%s' since the plan was made; run the command again", b.app.ref.Name)
	}
	b.request, b.state = &r, s
	return b.plan(ctx)
}

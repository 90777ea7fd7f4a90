package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deployer/deployer/internal/applying"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
)

// PlanDelete plans the removal of the app: its objects, history and record.
func (a *App) PlanDelete(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, options, a.planDelete)
}

// planExisting makes a plan that needs no input, in a way that can be repeated under the lock.
func (a *App) planExisting(ctx context.Context, options PlanOptions, plan func(context.Context, *request, *state, *survey) (*Plan, error)) (*Plan, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	go a.client.Kinds(ctx) //nolint:errcheck // whoever needs the kinds gets the error
	s, err := a.existingState(ctx, r.kapp.PrevApp)
	if err != nil {
		return nil, err
	}
	var again func(context.Context, *state) (*Plan, error)
	again = func(ctx context.Context, s *state) (*Plan, error) {
		v, err := a.newSurvey(ctx, s, r)
		if err != nil {
			return nil, err
		}
		p, err := plan(ctx, r, s, v)
		if err != nil {
			return nil, err
		}
		p.again = again
		return p.finish()
	}
	return again(ctx, s)
}

func (a *App) planDelete(ctx context.Context, r *request, s *state, v *survey) (*Plan, error) {
	if err := v.run(ctx, s, nil, true); err != nil {
		return nil, err
	}
	// The Config that masked a field when it was deployed masks it now. Nothing else of it counts.
	p := a.newPlan(toDelete, r, s, v, config.Default().WithMasksOf(a.storedConfig(ctx, s)))
	p.factory = planning.NewFactory(a.client, p.config, p.Mode, planning.Settings{})
	p.steps = p.removals(ctx, v.sorted())
	if err := p.guardRemovals(ctx); err != nil {
		return nil, err
	}
	p.Refusal = errors.Join(p.Refusal, p.tooManyDeletes())
	if !r.kapp.IgnoreFailingAPIServices {
		p.Refusal = errors.Join(p.Refusal, refusal("The app may have objects that would be left behind", v.gaps(),
			"To delete it all the same, pass --dangerous-ignore-failing-api-services."))
	}
	return p, nil
}

// delete removes the objects, then the state, and last the Namespace that held
// the state. Its annotation lets a rerun find it without a record.
func (s *session) delete(ctx context.Context, plan *Plan) error {
	last := plan.stateNamespaceStep(diff.Delete)
	_, err := s.run(ctx, plan, without(plan.steps, last))
	if err == nil && (!plan.Partial || last != nil && last.Strategy != diff.Orphan) {
		err = s.forget(ctx, plan)
	}
	ok, finished := err == nil, time.Now().UTC()
	err = cmp.Or(err, s.release(ctx, func(r *record.Record) { r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful = finished, &ok }))
	if err != nil || last == nil {
		return err
	}
	_, err = s.app.unlocked(s.options).run(ctx, plan, []*applying.Step{last})
	return err
}

// forget deletes the app's state, the record last.
func (s *session) forget(ctx context.Context, plan *Plan) error {
	if s.held == nil {
		return nil
	}
	if _, _, err := s.held.Record().TrimChanges(ctx, s.client, 0); err != nil {
		return err
	}
	if err := s.store().Clear(ctx); cluster.IsDenied(err) {
		s.app.warn(fmt.Sprintf("any revisions of the app stay behind: %v", err))
	} else if err != nil {
		return err
	}
	if leftover := plan.state.Leftover; leftover != nil {
		if _, err := s.client.Delete(ctx, leftover); err != nil {
			return err
		}
	}
	held := s.held
	s.held = nil
	return held.Remove(ctx)
}

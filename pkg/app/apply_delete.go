package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// delete removes the objects, then the app's state, and last the Namespace that held the state. If
// it is interrupted before that, the next run finds the Namespace by its annotation.
func (s *session) delete(ctx context.Context, plan *Plan) error {
	if err := s.dropOtherCopy(ctx); err != nil {
		return err
	}
	last := plan.stateNamespaceStep(diff.Delete)
	_, err := s.run(ctx, plan, without(plan.steps, last))
	if endedAtHook(err) {
		err = fmt.Errorf("%w\nTo delete the app without its hooks, pass --no-hooks.", err)
	}
	if err == nil && (!plan.Partial || last != nil && last.Strategy != diff.Orphan) {
		err = s.deleteState(ctx, plan)
	}
	ok, finished := err == nil, time.Now().UTC()
	err = cmp.Or(err, s.release(ctx, func(r *record.Record) { r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful = finished, &ok }))
	if err != nil || last == nil {
		return err
	}
	_, err = s.app.unlocked(s.options).run(ctx, plan, []*clusterapply.Step{last})
	return err
}

// deleteState deletes the app's state, the record last.
func (s *session) deleteState(ctx context.Context, plan *Plan) error {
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
	if duplicate := plan.state.Duplicate; duplicate != nil {
		if _, err := s.client.Delete(ctx, duplicate); err != nil {
			return err
		}
	}
	held := s.held
	s.held = nil
	return held.Remove(ctx)
}

package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// rollbackTo describes a rollback in the history.
const rollbackTo = "rollback to %d"

// PlanRollback plans an ordinary deploy of a revision. With 0 that is the
// newest successful one before the current one, or the target of a rollback that did not succeed.
func (a *App) PlanRollback(ctx context.Context, to int, options PlanOptions) (*Plan, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	s, revisions, err := a.revisions(ctx)
	if err != nil {
		return nil, err
	}
	if to == 0 {
		if to = wayBack(revisions, s.Record.Stateless); to == 0 {
			return nil, fmt.Errorf("app '%s' has no successful revision before the current one", a.ref.Name)
		}
	}
	revision, err := a.revision(ctx, s.store, revisions, to)
	if err != nil {
		return nil, err
	}
	r.description = fmt.Sprintf(rollbackTo, to)
	return a.planRevision(ctx, r, revision)
}

// wayBack returns the default target of a rollback, or 0. stateless means that the current deploy stored no revision.
func wayBack(revisions []history.Revision, stateless bool) (to int) {
	if len(revisions) > 0 && !stateless {
		current := revisions[len(revisions)-1]
		// A retry must not bring back the release that it was to leave.
		if _, err := fmt.Sscanf(current.Description, rollbackTo, &to); err == nil && !succeeded(current) {
			return to
		}
		revisions = revisions[:len(revisions)-1]
	}
	for _, revision := range slices.Backward(revisions) {
		if succeeded(revision) {
			return revision.Number
		}
	}
	return 0
}

// PlanDrift plans a deploy of the last revision, which shows how the cluster has moved since.
func (a *App) PlanDrift(ctx context.Context, options PlanOptions) (*Plan, error) {
	r, err := newRequest(options)
	if err != nil {
		return nil, err
	}
	s, revisions, err := a.revisions(ctx)
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 {
		return nil, fmt.Errorf("app '%s' has no revision to compare with: name its files with -f", a.ref.Name)
	}
	if s.Record.Stateless {
		a.warn("the last deploy could not store a revision, so its changes show as drift")
	}
	revision, err := s.store.Get(ctx, revisions[len(revisions)-1].Number)
	if err != nil {
		return nil, err
	}
	r.drift, r.now = true, revision.PlannedAt
	return a.planRevision(ctx, r, revision)
}

func (a *App) planRevision(ctx context.Context, r *request, revision history.Revision) (*Plan, error) {
	r.AllowEmpty, r.YieldFields = true, r.yieldsWith(&revision)
	r.kapp.Patch = r.kapp.Patch || revision.Partial
	return a.planDeploy(ctx, r, func() (*desiredSet, error) { return a.newDesiredSet(ctx, revision.Objects, r, kapp.Options{}) })
}

// rollBack deploys a revision under the lock that a failed deploy still holds.
func (s *session) rollBack(ctx context.Context, failed *Plan, to int) (end func(*record.Record), err error) {
	end = noEdit
	if to == 0 {
		return end, errors.New("the app has no successful revision")
	}
	if failed.state.Record.Stateless {
		return end, errors.New("the deploy before this one stored no revision")
	}
	revision, err := s.store().Get(ctx, to)
	if err != nil {
		return end, err
	}
	r := *failed.request
	r.filter, r.diffFilter, r.kapp.Patch, r.MaxDeletes, r.now = nil, nil, false, nil, time.Now()
	r.description, r.prunesOnly = fmt.Sprintf(rollbackTo, to), sets.New[resources.Key]()
	for _, step := range failed.steps {
		if step.Op == diff.Create {
			r.prunesOnly.Insert(step.Desired.Key())
		}
	}
	plan, err := s.app.planRevision(ctx, &r, revision)
	if err != nil {
		return end, err
	}
	if plan.Refusal != nil {
		return end, plan.Refusal
	}
	if s.options.OnRollback != nil {
		s.options.OnRollback(plan)
	}
	if err := s.update(ctx, plan.begin()); err != nil {
		return end, err
	}
	_, end, err = s.deploy(ctx, plan, plan.steps)
	return end, err
}

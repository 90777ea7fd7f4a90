package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// PlanRollback plans an ordinary deploy of a revision. With 0 that is the
// newest successful one before the current one that differs from it, or the target of a rollback that did not succeed.
func (a *App) PlanRollback(ctx context.Context, to int, options PlanOptions) (*Plan, error) {
	s, revisions, err := a.revisions(ctx)
	if err != nil {
		return nil, err
	}
	if to == 0 {
		if to, err = s.RollbackTarget(revisions, func(number int) (history.Revision, error) { return s.Store.Get(ctx, number) }); err != nil {
			return nil, err
		} else if to == 0 {
			return nil, fmt.Errorf("app '%s' has no successful revision before the current one", a.ref.Name)
		}
	}
	return a.PlanRollbackAmong(ctx, s.Store, revisions, to, options)
}

// PlanDrift plans a deploy of the last revision, which shows how the cluster has moved since.
// The plan also removes the fields that people have added.
func (a *App) PlanDrift(ctx context.Context, options PlanOptions) (*Plan, error) {
	s, revisions, err := a.revisions(ctx)
	if err != nil {
		return nil, err
	}
	if len(revisions) == 0 {
		return nil, fmt.Errorf("app '%s' has no revision to compare with: name its files with %s", a.ref.Name, option.Paths)
	}
	if s.Record.Stateless {
		a.warn("the last deploy could not store a revision, so its changes show as drift")
	}
	revision, err := s.Store.Get(ctx, revisions[len(revisions)-1].Number)
	if err != nil {
		return nil, err
	}
	return a.planRevision(ctx, revision, request{PlanOptions: options, now: revision.PlannedAt, drift: true, showsEdits: true})
}

// planRevision plans a deploy of a stored revision. The request has not been checked yet.
func (a *App) planRevision(ctx context.Context, revision history.Revision, r request) (*Plan, error) {
	if revision.Partial {
		r.PlanOptions = r.withoutPruning()
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	r.AllowEmpty, r.YieldFields, r.commit, r.storedAt = true, r.yieldsWith(&revision), revision.Commit, revision.Time
	release, err := state.DecodeRelease(revision.Release)
	if err != nil {
		return nil, err
	}
	return a.planFrom(ctx, &r, a.fromStored(&r, revision.Objects, release, revision.SecretValues))
}

// rollBack deploys a revision under the lock that a failed deploy still holds.
func (s *session) rollBack(ctx context.Context, failed *Plan, to int) (end func(*record.Record), err error) {
	end = state.NoEdit
	if to == 0 {
		return end, errors.New("the app has no successful revision")
	}
	if failed.state.Record.Stateless {
		return end, errors.New("the deploy before this one stored no revision")
	}
	revision, err := s.Store().Get(ctx, to)
	if err == nil {
		err = errors.Join(keepYields(&revision, failed.deployment.revision), helm.KeepLaterCRDs(&revision, failed.deployment.revision))
	}
	if err != nil {
		return end, err
	}
	r := request{PlanOptions: failed.request.forWholeApp(), now: time.Now(), drift: failed.request.drift, action: hooks.Rollback, description: fmt.Sprintf(state.RollbackTo, to)}
	// In a project, another app may just have taken over an object of the revision.
	r.AdoptFrom, r.noForecast = nil, true
	r.MaxDeletes, r.prunesOnly = nil, sets.New[resources.Key]()
	for _, step := range failed.steps {
		if step.Op == diff.Create {
			r.prunesOnly.Insert(step.Desired.Key())
		}
	}
	plan, err := s.app.planRevision(ctx, revision, r)
	if err != nil {
		return end, err
	}
	if plan.Refusal != nil {
		return end, plan.Refusal
	}
	s.options.Message = "" // It was about the deploy.
	if s.options.OnRollback != nil {
		s.options.OnRollback(plan)
	}
	if err := s.Update(ctx, plan.begin()); err != nil {
		return end, err
	}
	_, end, err = s.deploy(ctx, plan, plan.steps)
	return end, err
}

// The autoscaler that a later revision yielded to is still at work after a
// rollback. So the rollback's own manifests take that yield on, and it then
// holds for drift checks, saved plans and further rollbacks too.

// keepFromLater adds to a revision the yields of the stored ones after it, and the newest one's CRDs.
func (a *App) keepFromLater(ctx context.Context, store *history.Store, stored []history.Revision, target *history.Revision) error {
	for _, listed := range stored {
		if listed.Number <= target.Number || listed.Damaged {
			continue
		}
		later, err := store.Get(ctx, listed.Number)
		if err == nil {
			err = keepYields(target, later)
		}
		if err == nil && listed.Number == stored[len(stored)-1].Number {
			err = helm.KeepLaterCRDs(target, later)
		}
		// A damaged revision must not bar the way back past it.
		if errors.Is(err, history.ErrDamaged) {
			a.warn.err(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// keepYields adds to a revision what a later one yields by flag, annotation or Config.
func keepYields(target *history.Revision, later history.Revision) error {
	target.YieldFields = union(target.YieldFields, later.YieldFields)

	annotated := map[resources.Key][]string{}
	for _, o := range later.Objects {
		annotated[o.Key()] = manifest.AnnotationLines(o, names.YieldFields)
	}
	for _, o := range target.Objects {
		own := manifest.AnnotationLines(o, names.YieldFields)
		if all := union(own, annotated[o.Key()]); len(all) > len(own) {
			manifest.SetAnnotation(o, names.YieldFields, strings.Join(all, "\n"))
		}
	}

	ownConfig, _, ownErr := config.Extract(target.Objects, func(error) {})
	laterConfig, _, laterErr := config.Extract(later.Objects, func(error) {})
	if err := errors.Join(ownErr, laterErr); err != nil {
		return err
	}
	document, err := laterConfig.YieldsBeyond(ownConfig)
	if document != nil {
		target.Objects = append(target.Objects, document)
	}
	return err
}

func union(paths, more []string) []string {
	for _, path := range more {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

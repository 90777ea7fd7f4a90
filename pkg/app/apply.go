package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Result tells what an apply did to the app's history.
type Result struct {
	// Revision is the number that the apply stored, or 0.
	Revision int
	// Previous is the newest successful revision before it, or 0.
	Previous int
	// RolledBack means that the apply failed and Previous was deployed again.
	RolledBack bool
}

// Apply carries out a plan that this app made. It writes nothing if the cluster
// and the app's state are as they should be. When a step fails, the error is a
// *clusterapply.Failure.
func (a *App) Apply(ctx context.Context, plan *Plan, options ApplyOptions) (result Result, err error) {
	defer func() { err = a.redactError(err) }()
	options.OnEvent = a.redactEvents(options.OnEvent)
	if err := a.mayApply(plan, options); err != nil {
		return Result{}, err
	}
	if plan, err = plan.recheck(ctx); err != nil {
		return Result{}, err
	}
	if plan.onlyWaits() {
		_, err := a.unlocked(options).run(ctx, plan, plan.steps)
		return Result{}, err
	}
	// The app's state goes with its Namespace, and no record can be created in a terminating one to take the lock.
	if step := plan.stateNamespaceStep(diff.Delete); step != nil && plan.purpose == toDelete && manifest.Terminating(step.Live) {
		return Result{}, a.unlocked(options).delete(ctx, plan)
	}

	if err := plan.checkReleaseFits(ctx); err != nil {
		return Result{}, err
	}
	if err := plan.createNamespaces(ctx); err != nil {
		return Result{}, err
	}
	made, err := a.makeStateNamespace(ctx, plan, options)
	if err != nil {
		return Result{}, err
	}
	if plan.purpose == toDeploy && !plan.state.Record.Stored() {
		plan.state.Record.ConfigMap.SetName(plan.recordName)
	}
	s, ctx, err := a.lock(ctx, plan.purpose, plan.state, plan.request, options, plan.begin())
	if err != nil {
		return Result{}, err
	}
	defer func() {
		if releaseErr := s.release(ctx, noEdit); err == nil {
			err = releaseErr
		}
	}()
	if s.later != nil {
		if plan, err = s.planAgain(ctx, plan, made); err != nil {
			return Result{}, err
		}
	}
	switch plan.purpose {
	case toDelete:
		return Result{}, s.delete(ctx, plan)
	case toRestart, toTest:
		_, err := s.run(ctx, plan, plan.steps)
		return Result{}, err
	}
	return s.deployOrRollBack(ctx, plan, made)
}

func (a *App) mayApply(plan *Plan, options ApplyOptions) error {
	switch {
	case plan.scope == nil || plan.app != a:
		return errors.New("the plan was made by another App")
	case !slices.Equal(plan.Steps, plan.steps):
		return errors.New("the plan's list of steps was edited: change the input and plan again")
	case options.HistoryMax != nil && *options.HistoryMax < 0:
		return errors.New("--history-max cannot be negative")
	case len(options.Message) > maxMessage:
		return fmt.Errorf("--message has %d bytes, and the limit is %d", len(options.Message), maxMessage)
	}
	return plan.Refusal
}

// onlyWaits reports whether an apply has nothing to write, and so needs no lock.
func (p *Plan) onlyWaits() bool {
	return p.purpose == toWait || !p.writes() && (p.purpose == toRestart || p.purpose == toTest || p.purpose == toDeploy && p.stateIsCurrent())
}

// planAgain replaces a plan after another deploy of the app came in between. done, if not nil, is
// a step of the old plan that has already run.
func (s *session) planAgain(ctx context.Context, stale *Plan, done *clusterapply.Step) (*Plan, error) {
	// The other deploy may have brought CRDs.
	if _, err := s.app.client.Rediscover(ctx); err != nil {
		return nil, err
	}
	plan, err := stale.again(ctx, s.later)
	if err != nil {
		return nil, err
	}
	if plan.Refusal != nil {
		return nil, plan.Refusal
	}
	reviewed := stale.fingerprints()
	if done != nil {
		delete(reviewed, done.Object().Key().String())
	}
	if moved := compareChanges(reviewed, plan.fingerprints()); moved != nil {
		if stale.exact || s.options.OnReplan == nil {
			return nil, moved
		}
		if err := s.options.OnReplan(plan); err != nil {
			return nil, err
		}
	}
	return plan, s.update(ctx, plan.begin())
}

// begin returns the edit that has to be in the record before the first write.
// It names every kind and namespace about to be touched, so a crash orphans nothing.
func (p *Plan) begin() func(*record.Record) {
	started, changeName := time.Now().UTC(), p.state.Record.NewChangeName()
	return func(r *record.Record) {
		switch p.purpose {
		case toDelete:
			r.Spec.LastChange = record.Change{StartedAt: started, Description: "delete", Namespaces: r.Spec.LastChange.Namespaces}
		case toDeploy:
			// If a mere rename is killed, the next deploy must not take it for a failed upgrade and run the hooks.
			if p.onlyRenames() {
				r.Membership = p.membership()
				return
			}
			r.Spec.LastChangeName, r.Spec.LastChange = changeName, record.Change{StartedAt: started, Description: kapp.Count(p.steps).Description()}
			r.Spec.LabelKey, r.Spec.LabelValue = p.state.Record.Spec.LabelKey, p.state.Record.Spec.LabelValue
			r.Mode, r.FieldManager, r.Scoping = p.settings.Mode, p.settings.FieldManager, p.settings.Scoping
			r.Membership = p.membership()
			r.Installing = r.Installing && !p.deployment.takesOver
			r.Masks, r.DeleteHooks = p.recordMasks(false), p.hasDeleteHooks()
			if p.deployment.imported == nil {
				r.Adopted = adoptedAfter(p.scope, p.deployment.changes)
			}
			p.usage(nil).storeIn(r)
			_, _ = r.AddLabels(p.request.recordLabels) // the plan has checked them
		}
	}
}

// run applies a plan's steps, or some of them.
func (s *session) run(ctx context.Context, plan *Plan, steps []*clusterapply.Step) (_ map[resources.Key]string, err error) {
	graph := plan.graph
	if len(steps) != len(plan.steps) {
		if graph, err = clusterapply.Order(steps, (*diff.Config)(plan.config), plan.dependencies...); err != nil {
			return nil, err
		}
	}
	options, r := s.options.forSteps(), plan.request
	options.FieldManager, options.Selector, options.ListedAt = r.manager(plan.state.Record), plan.state.selector, plan.live.listedAt
	options.BasicReadiness, options.IgnoreFailingAPIServices = r.basicReadiness, r.ignoreFailingAPIServices
	if plan.deployment != nil && plan.deployment.inUse.late != nil {
		options.Spare = plan.deployment.inUse.late.spares
	}
	return graph.Apply(ctx, s.connection(), options)
}

// stateNamespaceStep returns the step for the Namespace that holds the app's state, or nil.
func (p *Plan) stateNamespaceStep(op diff.Op) *clusterapply.Step {
	if i := slices.IndexFunc(p.steps, func(step *clusterapply.Step) bool { return step.Op == op && p.holdsState(step.Object()) }); i >= 0 {
		return p.steps[i]
	}
	return nil
}

// makeStateNamespace creates the Namespace that the record needs, ahead of the
// lock, and returns its step if it did.
func (a *App) makeStateNamespace(ctx context.Context, plan *Plan, options ApplyOptions) (*clusterapply.Step, error) {
	step := plan.stateNamespaceStep(diff.Create)
	if step == nil {
		return nil, nil
	}
	if step.Live != nil {
		// The record that was read goes with the old Namespace, so the lock must read the state again.
		plan.state.locked = true
	}
	_, err := a.unlocked(options).run(ctx, plan, []*clusterapply.Step{step})
	if err == nil {
		return step, nil
	}
	// Another first deploy may have created it just now. Then take the lock and plan again.
	if later, laterErr := a.readState(ctx, "", plan.request.now); laterErr == nil && later.exists {
		plan.state.locked = true
		return nil, nil
	}
	return step, err
}

func without(steps []*clusterapply.Step, step *clusterapply.Step) []*clusterapply.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *clusterapply.Step) bool { return s == step })
}

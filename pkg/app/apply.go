package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/connection"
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

// session is an apply, for the time in which it holds the app's lock.
type session struct {
	*state.Session
	app     *App
	options ApplyOptions
	// user waits for the name of who deploys. Only a deploy has it.
	user func() string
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
		_, err := plan.run(ctx, a.client, options, plan.steps)
		return Result{}, err
	}
	// The app's state goes with its Namespace, and no record can be created in a terminating one to take the lock.
	if step := plan.stateNamespaceStep(diff.Delete); step != nil && plan.purpose == toDelete && manifest.Terminating(step.Live) {
		return Result{}, (&session{Session: a.stateOf(a.ref).Unlocked(plan.state), app: a, options: options}).delete(ctx, plan)
	}

	var user func() string
	if plan.purpose == toDeploy && plan.state.Store != nil {
		user = a.userFor(ctx, options)
		// A rename deletes the old name's revisions, which a slow list would then miss.
		if !plan.Renames() {
			plan.state.ListAhead(ctx)
		}
		plan.deployment.masks.SearchAhead()
	}
	if err := plan.checkReleaseFits(ctx); err != nil {
		return Result{}, err
	}
	if err := plan.createNamespaces(ctx); err != nil {
		return Result{}, err
	}
	s, ctx, made, err := a.lock(ctx, plan, options)
	if err != nil {
		return Result{}, err
	}
	defer func() {
		if releaseErr := s.Release(ctx, state.NoEdit); err == nil {
			err = releaseErr
		}
	}()
	if s.user = user; s.Later != nil {
		if plan, err = s.planAgain(ctx, plan, made); err != nil {
			return Result{}, err
		}
	}
	switch plan.purpose {
	case toDelete:
		return Result{}, s.delete(ctx, plan)
	case toSetAside:
		return Result{}, s.setAside(ctx, plan.helmRecords)
	case toRestart, toTest:
		_, err := plan.run(ctx, s.Client, options, plan.steps)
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
	}
	return cmp.Or(options.Check(), plan.Refusal)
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
	plan, err := stale.replan(ctx, s.Later)
	if err != nil {
		return nil, err
	}
	if plan.Refusal != nil {
		return nil, plan.Refusal
	}
	if moved := approve(without(stale.steps, done), true).check(plan.steps); moved != nil {
		if stale.request.exact || s.options.OnReplan == nil {
			return nil, moved
		}
		if err := s.options.OnReplan(plan); err != nil {
			return nil, err
		}
	}
	return plan, s.Update(ctx, plan.begin())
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
			r.ReleaseName, r.Export = cmp.Or(p.request.ReleaseName, r.ReleaseName), ""
			// If a mere rename is killed, the next deploy must not take it for a failed upgrade and run the hooks.
			if p.onlyRenames() {
				r.Membership = p.membership()
				return
			}
			r.Spec.LastChangeName, r.Spec.LastChange = changeName, record.Change{StartedAt: started, Description: p.describeChange()}
			r.Spec.LabelKey, r.Spec.LabelValue = p.state.Record.Spec.LabelKey, p.state.Record.Spec.LabelValue
			r.Mode, r.FieldManager, r.Scoping = p.settings.Mode, p.settings.FieldManager, p.settings.Scoping
			r.Membership = p.membership()
			r.Installing = r.Installing && !p.deployment.takesOver
			r.Masks, r.DeleteHooks = p.deployment.masks.ForRecord(false), p.hasDeleteHooks()
			if p.deployment.imported == nil {
				r.Adopted = adoptedAfter(p.scope, p.deployment.changes)
			}
			p.usage(nil).storeIn(r)
			_, _ = r.AddLabels(p.request.recordLabels) // the plan has checked them
		}
	}
}

// run applies the plan's steps, or some of them.
func (p *Plan) run(ctx context.Context, client *cluster.Client, given ApplyOptions, steps []*clusterapply.Step) (_ map[resources.Key]string, err error) {
	graph := p.graph
	if len(steps) != len(p.steps) {
		if graph, err = clusterapply.Order(steps, (*diff.Config)(p.config), p.dependencies...); err != nil {
			return nil, err
		}
	}
	options, r := given.forSteps(), p.request
	options.FieldManager, options.Selector, options.ListedAt = r.manager(p.state.Record), p.state.Selector, p.live.listedAt
	options.BasicReadiness, options.IgnoreFailingAPIServices = r.basicReadiness, r.ignoreFailingAPIServices
	if p.deployment != nil && p.deployment.inUse.late != nil {
		options.Spare = p.deployment.inUse.late.spares
	}
	return graph.Apply(ctx, (*connection.Connection)(client), options)
}

// stateNamespaceStep returns the step for the Namespace that holds the app's state, or nil.
func (p *Plan) stateNamespaceStep(op diff.Op) *clusterapply.Step {
	if i := slices.IndexFunc(p.steps, func(step *clusterapply.Step) bool { return step.Op == op && p.holdsState(step.Object()) }); i >= 0 {
		return p.steps[i]
	}
	return nil
}

// lock takes the app's lock. If the plan creates the Namespace that the record needs, that step runs first, and is returned.
func (a *App) lock(ctx context.Context, plan *Plan, options ApplyOptions) (_ *session, _ context.Context, made *clusterapply.Step, _ error) {
	lock := state.LockOptions{Account: a.user(), Timeout: options.LockTimeout}
	if plan.purpose != toDeploy {
		lock.IfGone = a.notFound()
	} else if !plan.state.Record.Stored() {
		plan.state.Record.ConfigMap.SetName(plan.recordName)
	}
	if made = plan.stateNamespaceStep(diff.Create); made != nil {
		_, err := plan.run(ctx, a.client, options, []*clusterapply.Step{made})
		if err != nil && (plan.Renames() || ctx.Err() != nil) {
			return nil, nil, nil, err
		}
		// The record that was read goes with an old Namespace. And if the create has failed, another
		// first deploy may have come just before it: the failure stands unless the app exists by now.
		lock.ReadAgain, lock.IfGone = made.Live != nil || err != nil, err
		if err != nil {
			made = nil
		}
	}
	s, ctx, err := a.stateOf(a.ref).Lock(ctx, plan.state, lock, plan.begin())
	return &session{Session: s, app: a, options: options}, ctx, made, err
}

func without(steps []*clusterapply.Step, step *clusterapply.Step) []*clusterapply.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *clusterapply.Step) bool { return s == step })
}

package appset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset/internal/schedule"
	"github.com/deployer/deployer/pkg/clusterapply"
)

// defaultLockTimeout outlasts the lock of a run that was killed, so that a rerun need not be timed.
const defaultLockTimeout = 30 * time.Second

// ApplyOptions steer an apply. The functions are called for several apps at once, but OnReplan for one at a time.
type ApplyOptions struct {
	// App is for every app. What it sets wins over the app's own settings.
	App app.ApplyOptions
	// OnStart hears that an app's turn has come. It may change that app's options, as to set OnEvent.
	OnStart func(*AppPlan, *app.ApplyOptions)
	// OnEnd hears how an app that was started has ended.
	OnEnd func(Outcome)
}

// Outcome is what became of one app.
type Outcome struct {
	App     *AppPlan
	Started bool
	// Changed means that it was started with something to change; see [app.Plan.ChangesApp].
	Changed bool
	// Ran is the plan of an app that was started, or the one that replaced it after another deploy came in between.
	Ran *app.Plan
	app.Result
	Err error
	// HeldBackBy are the failed apps that kept it from starting. It is empty
	// for an app that did not start because the context had ended.
	HeldBackBy []*AppPlan
}

// Settings are an app's own options for an apply. A saved plan holds them, so the JSON names are fixed.
type Settings struct {
	WaitTimeout       time.Duration `json:"waitTimeout,omitempty"`
	LockTimeout       time.Duration `json:"lockTimeout,omitempty"`
	HistoryMax        *int          `json:"historyMax,omitempty"`
	RollbackOnFailure bool          `json:"rollbackOnFailure,omitempty"`
	// FailAfter is how long a pod may be blocked. Apply does not watch pods: its caller does, and aborts the app.
	FailAfter time.Duration `json:"failAfter,omitempty"`
}

// Settings returns the app's own options for an apply.
func (a *AppPlan) Settings() Settings { return a.settings }

func (s Settings) under(options app.ApplyOptions) app.ApplyOptions {
	options.WaitTimeout, options.LockTimeout = cmp.Or(options.WaitTimeout, s.WaitTimeout), cmp.Or(options.LockTimeout, s.LockTimeout)
	options.HistoryMax, options.RollbackOnFailure = cmp.Or(options.HistoryMax, s.HistoryMax), options.RollbackOnFailure || s.RollbackOnFailure
	return options
}

// Apply runs each app as soon as those that it needs and all earlier waves are
// ready. Unless the plan is refused, it returns an outcome for each of Apps, which then hold the plans that ran.
// The error is nil only if all of them succeeded.
func (p *Plan) Apply(ctx context.Context, options ApplyOptions) ([]Outcome, error) {
	apply := func(a *AppPlan, own app.ApplyOptions) (app.Result, error) { return a.target.Apply(ctx, a.Plan, own) }
	recorder, err := p.newRecorder(ctx, options.App)
	if err != nil {
		return lists.Map(p.Apps, func(a *AppPlan) Outcome { return Outcome{App: a} }), err
	} else if recorder != nil {
		apply = recorder.recording(ctx, apply)
	}
	outcomes, err := p.run(ctx, options, apply)
	if recorder != nil && recorder.end(ctx, outcomes, err) {
		p.Run = recorder.run.Run
	}
	if err == nil && p.ends != nil {
		err = p.ends.forgetRuns(ctx, p.Apps)
	}
	if err == nil {
		err = cluster.First(cluster.Each(p.Namespaces, func(_ int, n *Namespace) error { return n.remove(ctx) }))
	}
	return outcomes, err
}

// applier applies the plan of one app.
type applier func(*AppPlan, app.ApplyOptions) (app.Result, error)

func (p *Plan) run(ctx context.Context, options ApplyOptions, apply applier) ([]Outcome, error) {
	if p.Refusal != nil {
		return nil, p.Refusal
	}
	graph := schedule.ByWaves(tasksOf(p.Apps), p.deletes || len(p.TakesBack) > 0)
	if p.waits {
		graph = make(schedule.Graph, len(p.Apps))
	}
	outcomes, errs := make([]Outcome, len(p.Apps)), make([]error, len(p.Apps))
	var stopped error
	r := &run{ApplyOptions: options, plan: p, apply: apply, turns: newTurns(p.Apps), current: plansOf(p.Apps)}
	for i, ran := range graph.Run(ctx, func(i int) error {
		outcomes[i] = r.takeTurn(ctx, i)
		return outcomes[i].Err
	}) {
		outcomes[i].App, errs[i], p.Apps[i].Plan = p.Apps[i], ran.Err, r.current[i]
		for _, j := range ran.Blockers {
			outcomes[i].HeldBackBy = append(outcomes[i].HeldBackBy, p.Apps[j])
		}
		if !outcomes[i].Started && len(ran.Blockers) == 0 {
			stopped = context.Cause(ctx)
		}
	}
	if p.alone {
		return outcomes, cmp.Or(errs[0], stopped)
	}
	return outcomes, errors.Join(joinByApp(p.Apps, errs), stopped)
}

// run is one apply of a plan.
type run struct {
	ApplyOptions
	plan  *Plan
	apply applier
	turns turns
	// current has the newest plan of each app. replanning guards it, and lets one app at a time ask for approval.
	current    []*app.Plan
	replanning sync.Mutex
}

// takeTurn applies the i-th app. One that waits for the cluster makes room for another.
func (r *run) takeTurn(ctx context.Context, i int) Outcome {
	a := r.plan.Apps[i]
	makeRoom := r.turns.take(a)
	defer makeRoom()
	if ctx.Err() != nil {
		return Outcome{}
	}
	own, outcome := a.settings.under(r.App), Outcome{App: a, Started: true, Changed: a.ChangesApp(), Ran: a.Plan}
	if !r.plan.alone {
		own.LockTimeout = cmp.Or(own.LockTimeout, defaultLockTimeout)
	}
	if r.OnStart != nil {
		r.OnStart(a, &own)
	}
	onEvent, approve := own.OnEvent, own.OnReplan
	own.OnEvent = func(event clusterapply.Event) {
		if event.Type == clusterapply.Waiting || event.Type == clusterapply.Retrying {
			makeRoom()
		}
		if onEvent != nil {
			onEvent(event)
		}
	}
	if approve != nil {
		own.OnReplan = func(again *app.Plan) error {
			r.replanning.Lock()
			defer r.replanning.Unlock()
			r.current[i], outcome.Ran = again, again
			if err := app.LimitDeletes(r.current, r.plan.maxDeletes); err != nil {
				return err
			}
			return approve(again)
		}
	}
	if !a.Missing() {
		outcome.Result, outcome.Err = r.apply(a, own)
	}
	if r.OnEnd != nil {
		r.OnEnd(outcome)
	}
	return outcome
}

// Preflight runs the checks of [app.Plan.Preflight] for every app.
func (p *Plan) Preflight(ctx context.Context) error {
	return cluster.Each(p.Apps, func(_ int, a *AppPlan) error {
		if a.Missing() {
			return nil
		}
		err := a.Preflight(ctx)
		if err != nil && !p.alone {
			return fmt.Errorf("app %s on %s: %w", a.App.Name, a.Context, err)
		}
		return err
	})
}

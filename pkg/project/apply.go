package project

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/project/internal/schedule"
)

// defaultLockTimeout outlasts the lock of a run that was killed, so that a rerun need not be timed.
const defaultLockTimeout = 30 * time.Second

// ApplyOptions steer an apply. The functions are called for several apps at once.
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
	app.Result
	Err error
	// HeldBackBy are the failed apps that kept it from starting. It is empty
	// for an app that did not start because the context had ended.
	HeldBackBy []*AppPlan
}

// applySettings are an app's own. A saved plan holds them, so the JSON names are fixed.
type applySettings struct {
	WaitTimeout       time.Duration `json:"waitTimeout,omitempty"`
	LockTimeout       time.Duration `json:"lockTimeout,omitempty"`
	HistoryMax        *int          `json:"historyMax,omitempty"`
	RollbackOnFailure bool          `json:"rollbackOnFailure,omitempty"`
}

func settingsOf(spec file.App) applySettings {
	return applySettings{spec.WaitTimeout.Duration, spec.LockTimeout.Duration, spec.HistoryMax, spec.RollbackOnFailure}
}

func (s applySettings) under(options app.ApplyOptions) app.ApplyOptions {
	options.WaitTimeout, options.LockTimeout = cmp.Or(options.WaitTimeout, s.WaitTimeout), cmp.Or(options.LockTimeout, s.LockTimeout, defaultLockTimeout)
	options.HistoryMax, options.RollbackOnFailure = cmp.Or(options.HistoryMax, s.HistoryMax), options.RollbackOnFailure || s.RollbackOnFailure
	return options
}

// Apply runs each app as soon as those that it needs and all earlier waves are
// ready. Unless the plan is refused, it returns an outcome for each of Apps.
// The error is nil only if all of them succeeded.
func (p *Plan) Apply(ctx context.Context, options ApplyOptions) ([]Outcome, error) {
	if p.Refusal != nil {
		return nil, p.Refusal
	}
	graph := schedule.ByWaves(tasksOf(p.Apps), p.deletes)
	if p.waits {
		graph = make(schedule.Graph, len(p.Apps))
	}
	outcomes, errs := make([]Outcome, len(p.Apps)), make([]error, len(p.Apps))
	var stopped error
	turns := newTurns(p.Apps)
	for i, ran := range graph.Run(ctx, func(i int) error {
		end := turns.take(p.Apps[i])
		defer end()
		if ctx.Err() == nil {
			outcomes[i] = p.Apps[i].apply(ctx, options, end)
		}
		return outcomes[i].Err
	}) {
		outcomes[i].App, errs[i] = p.Apps[i], ran.Err
		for _, j := range ran.Blockers {
			outcomes[i].HeldBackBy = append(outcomes[i].HeldBackBy, p.Apps[j])
		}
		if !outcomes[i].Started && len(ran.Blockers) == 0 {
			stopped = context.Cause(ctx)
		}
	}
	return outcomes, errors.Join(joinByApp(p.Apps, errs), stopped)
}

// apply calls waiting whenever a step waits for the cluster.
func (a *AppPlan) apply(ctx context.Context, options ApplyOptions, waiting func()) Outcome {
	own, outcome := a.settings.under(options.App), Outcome{App: a, Started: true}
	if options.OnStart != nil {
		options.OnStart(a, &own)
	}
	onEvent := own.OnEvent
	own.OnEvent = func(event clusterapply.Event) {
		if event.Type == clusterapply.Waiting || event.Type == clusterapply.Retrying {
			waiting()
		}
		if onEvent != nil {
			onEvent(event)
		}
	}
	if !a.Missing() {
		outcome.Result, outcome.Err = a.target.Apply(ctx, a.Plan, own)
	}
	if options.OnEnd != nil {
		options.OnEnd(outcome)
	}
	return outcome
}

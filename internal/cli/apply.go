package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/inspect/logs"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// applying shows the apply of a plan: each step of an app that is alone, or else a line for each app.
type applying struct {
	s *session
	c *change
	// lines is nil for an app that is alone.
	lines *ui.ProjectProgress
}

// apply runs a plan while showing its progress and its pods' logs.
func (s *session) apply(ctx context.Context, plan *appset.Plan, c *change) ([]ui.Outcome, error) {
	started, r := time.Now(), &applying{s: s, c: c}
	outcomes, ends := make([]ui.Outcome, len(plan.Apps)), make([]func(appset.Outcome), len(plan.Apps))
	options := appset.ApplyOptions{
		App: c.apply.options,
		OnStart: func(a *appset.AppPlan, options *app.ApplyOptions) {
			i := slices.Index(plan.Apps, a)
			ends[i] = r.watch(ctx, a, options, &outcomes[i])
		},
		OnEnd: func(outcome appset.Outcome) { ends[slices.Index(plan.Apps, outcome.App)](outcome) },
	}
	options.App.Kapp = &c.apply.kapp
	if plan.Alone() == nil {
		r.lines = s.ui.StartProjectProgress(plan)
		// The flag's default must not win over an app's own setting.
		if !s.flags.Changed("wait-timeout") {
			options.App.WaitTimeout = 0
		}
	}
	ended, err := plan.Apply(ctx, options)
	if r.lines != nil {
		r.lines.Stop()
	}
	for _, n := range plan.Namespaces {
		if n.Removed {
			s.ui.Notice(fmt.Sprintf("Namespace '%s' on %s is deleted", n.Name, n.Context))
		} else if n.Kept != nil {
			s.ui.Notice(fmt.Sprintf("Namespace '%s' on %s stays: %v", n.Name, n.Context, n.Kept))
		}
	}
	for i := range ended {
		outcomes[i].Outcome = ended[i]
	}
	return outcomes, s.conclude(ctx, plan, c, outcomes, err, time.Since(started))
}

// watch shows the progress and logs of one app's apply. The function that it returns stops that and fills in details.
func (r *applying) watch(ctx context.Context, a *appset.AppPlan, options *app.ApplyOptions, details *ui.Outcome) (end func(appset.Outcome)) {
	s, flags, approved := r.s.on(a), r.c.apply, a.Plan
	follow, stopLogs := s.followLogs(ctx, flags)
	tellHiddenPods := s.tellHiddenPods(ctx, a.Plan, flags)
	limit := newBlockLimit(cmp.Or(flags.failAfter, a.Settings().FailAfter), options)
	progress, stop := r.showProgress(ctx, a, a.Plan, "started", limit)
	// A failed hook may be deleted and a rollback replaces the failing pods, so both are diagnosed before the apply ends.
	diagnose := sync.OnceFunc(func() { details.Findings = s.diagnose(ctx, a.Plan, progress.Stuck()) })
	options.OnEvent = func(event clusterapply.Event) {
		progress.Event(event)
		if event.Type == clusterapply.Applied && event.Step.Op != diff.Delete {
			follow(event.Object)
		}
		if event.Type == clusterapply.Failed && event.Step.Hook {
			diagnose()
		}
	}
	// A new plan has not been compared with those of a project's other apps, so only a person may approve it.
	if r.lines == nil || !r.s.yes {
		options.OnReplan = func(again *app.Plan) error {
			stop()
			if err := r.approveAgain(ctx, a, approved, again); err != nil {
				return err
			}
			approved = again
			progress, stop = r.showProgress(ctx, a, again, "started again", limit)
			return nil
		}
	}
	options.OnRollback = func(back *app.Plan) {
		stop()
		if diagnose(); r.lines == nil {
			s.ui.Notice("The deploy failed; rolling back")
			if err := s.ui.Plan(back, r.c.view.View); err != nil {
				s.warn(err)
			}
		}
		// --fail-after does not apply here, since an aborted rollback would leave the app half restored.
		progress, stop = r.showProgress(ctx, a, back, "failed; rolling back", blockLimit{})
	}
	return func(outcome appset.Outcome) {
		if stop(); r.lines != nil {
			r.lines.End(outcome)
		}
		if outcome.Err != nil {
			diagnose()
		}
		if outcome.Err != nil && outcome.Previous > 0 && outcome.Revision > 0 && !r.c.deletes {
			details.GoBack = s.rollbackLine(a.App, outcome.Previous)
		}
		tellHiddenPods()
		stopLogs()
	}
}

// showProgress displays the apply of one of an app's plans until stop is called.
func (r *applying) showProgress(ctx context.Context, a *appset.AppPlan, plan *app.Plan, doing string, limit blockLimit) (progress *ui.Progress, stop func()) {
	if r.lines != nil {
		progress = r.lines.Begin(a, doing, len(plan.Steps))
	} else if progress = r.s.ui.StartProgress(plan.App.Name, len(plan.Steps)); r.s.rounds {
		_, next := plan.Order()
		progress.InRounds(plan.Steps, next)
	}
	stopLookups := r.s.on(a).inspectWaits(ctx, progress, limit)
	return progress, func() {
		stopLookups()
		progress.Stop() // In a project this does nothing, since the display is that of all apps.
	}
}

// approveAgain shows and confirms a plan that replaces an approved one.
func (r *applying) approveAgain(ctx context.Context, a *appset.AppPlan, approved, again *app.Plan) error {
	s, view := r.s, r.c.view.View
	r.c.changed = r.c.changed || len(again.Steps) > 0
	if r.lines != nil {
		r.lines.Stop()
		defer r.lines.Resume()
	} else if holds, err := s.stillApproved(ctx, approved, again); holds || err != nil {
		return err
	}
	s.ui.Notice("Another deploy has changed the app meanwhile, so the plan was made again")
	view.Target = s.on(a).target()
	if err := s.ui.Plan(again, view); err != nil {
		return err
	}
	return s.approve(ctx, appset.Of(nil, again), r.c)
}

// followLogs shows the logs of the objects that are given to follow, if the flags ask for any.
func (s *session) followLogs(ctx context.Context, f *applyFlags) (follow func(*resources.Object), stop func()) {
	if !f.logs && !f.allLogs {
		return func(*resources.Object) {}, func() {}
	}
	follower := logs.Follow(ctx, s.client, f.allLogs, func(line logs.Line) { s.ui.DeployLogLine(s.secrets.line(line)) }, s.warn)
	return follower.Add, follower.Stop
}

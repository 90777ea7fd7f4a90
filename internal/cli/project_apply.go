package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/project"
)

// projectFailure is the error of a project's apply, with what became of each app.
type projectFailure struct {
	error
	outcomes []ui.AppOutcome
	goOn     string
}

func (f projectFailure) Unwrap() error { return f.error }

// applyProject runs a plan while showing a line for each app.
func (s *session) applyProject(ctx context.Context, plan *project.Plan, c *change) ([]ui.AppOutcome, error) {
	started := time.Now()
	progress := s.ui.StartProjectProgress(plan)
	outcomes, ends := make([]ui.AppOutcome, len(plan.Apps)), make([]func(project.Outcome), len(plan.Apps))
	options := project.ApplyOptions{
		App: c.apply.options,
		OnStart: func(a *project.AppPlan, options *app.ApplyOptions) {
			i := slices.Index(plan.Apps, a)
			ends[i] = s.project.clusters[a.Context].watchApp(ctx, progress, a, c, options, &outcomes[i].Details)
		},
		OnEnd: func(outcome project.Outcome) {
			progress.End(outcome)
			ends[slices.Index(plan.Apps, outcome.App)](outcome)
		},
	}
	options.App.Kapp = &c.apply.kapp
	// The flag's default must not win over an app's own setting.
	if !s.flags.Changed("wait-timeout") {
		options.App.WaitTimeout = 0
	}
	ended, err := plan.Apply(ctx, options)
	progress.Stop()
	for i := range ended {
		outcomes[i].Outcome = ended[i]
	}
	if err != nil {
		return outcomes, projectFailure{err, outcomes, s.goOn(plan)}
	}
	s.summary = append(s.summary, summarizeProject(plan, time.Since(started)))
	return outcomes, nil
}

// watchApp shows the progress and logs of one app's apply on this session's cluster. The function that it returns stops
// that and fills in details.
func (s *session) watchApp(ctx context.Context, all *ui.ProjectProgress, a *project.AppPlan, c *change, options *app.ApplyOptions, details *ui.Outcome) (end func(project.Outcome)) {
	follow, stopLogs := s.followLogs(ctx, c.apply)
	progress := all.Begin(a, "started", len(a.Steps))
	stop := s.inspectWaits(ctx, progress, newBlockLimit(c.apply.failAfter, options))
	diagnose := sync.OnceFunc(func() { details.Findings = s.diagnose(ctx, progress.Stuck()) })
	options.OnEvent = func(event clusterapply.Event) { observe(event, progress, follow, diagnose) }
	options.OnRollback = func(back *app.Plan) {
		stop()
		diagnose()
		progress = all.Begin(a, "failed; rolling back", len(back.Steps))
	}
	return func(outcome project.Outcome) {
		stop()
		stopLogs()
		if details.Result, details.Err = outcome.Result, outcome.Err; outcome.Err != nil {
			diagnose()
		}
		if outcome.Err != nil && outcome.Previous > 0 && outcome.Revision > 0 {
			details.GoBack = s.rollbackLine(a.App, outcome.Previous)
		}
	}
}

func (s *session) goOn(plan *project.Plan) string {
	if s.flags.Changed("plan") {
		return fmt.Sprintf("To go on, fix the cause and save a new plan with '%s diff -e %s --out FILE'; it holds only what is left.", s.command, shell.Quote(plan.Environment))
	}
	return "To go on, fix the cause and run the same command again; it does only what is left."
}

func summarizeProject(plan *project.Plan, took time.Duration) string {
	apps := map[string]sets.Set[app.Ref]{"deployed": {}, "deleted": {}, "orphaned": {}, "unchanged": {}}
	contexts := sets.New[string]()
	for _, a := range plan.Apps {
		switch contexts.Insert(a.Context); {
		case a.Orphans():
			apps["orphaned"].Insert(a.App)
		case a.Removes:
			apps["deleted"].Insert(a.App)
		case len(a.Steps) > 0 || a.Renames():
			apps["deployed"].Insert(a.App)
		default:
			apps["unchanged"].Insert(a.App)
		}
	}
	apps["unchanged"] = apps["unchanged"].Difference(apps["deployed"])
	var parts []string
	for _, what := range []string{"deployed", "deleted", "orphaned", "unchanged"} {
		if len(apps[what]) > 0 {
			parts = append(parts, ui.Count(len(apps[what]), "app")+" "+what)
		}
	}
	if len(parts) == 0 {
		return "no apps in " + plan.Environment
	}
	return fmt.Sprintf("%s on %s of %s, in %s", strings.Join(parts, ", "), ui.Count(len(contexts), "cluster"), plan.Environment, took.Round(time.Millisecond))
}

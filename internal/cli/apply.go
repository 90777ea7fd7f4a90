package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deployer/deployer/internal/inspect/logs"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// change holds the flags and state that the commands which change an app have in common.
type change struct {
	plan  *planFlags
	view  *viewFlags
	apply *applyFlags
	// deletes means that the app's record and history are deleted, so even an empty plan needs confirmation.
	deletes bool
	// concludesDiff lets --apply-exit-status count after --diff-run.
	concludesDiff bool
	// tests means that the plan runs test hooks, which needs no confirmation.
	tests bool

	// changed is set once a plan has had a step.
	changed bool
}

// planner makes one kind of plan.
type planner func(context.Context, *app.App, app.PlanOptions) (*app.Plan, error)

// changeApp plans, shows, checks, confirms and applies.
func (s *session) changeApp(ctx context.Context, f *appFlags, c *change, makePlan planner) error {
	if err := preflight.Validate(c.apply.preflights); err != nil {
		return err
	}
	if c.apply.metadataPath != "" && strings.HasPrefix(f.name, names.LabelledApp) {
		return errors.New("--app-metadata-file-output needs an app with a record, not a label")
	}
	c.plan.kapp.Preflights = c.apply.preflights
	target, plan, err := s.planApp(ctx, f, c.plan, c.view, makePlan)
	if err != nil {
		return err
	}
	c.changed = c.changed || len(plan.Steps) > 0
	if err := s.ui.Plan(plan, c.view.View); err != nil {
		return err
	}
	if c.deletes && plan.Partial {
		s.ui.Notice(fmt.Sprintf("App '%s' (namespace: %s) will not be fully deleted because some resources are excluded by filters",
			plan.App.Name, s.stateNamespace(f)))
	}
	var outcome *ui.Outcome
	if err = plan.Refusal; err == nil && !c.view.dryRun {
		if err = s.approve(ctx, plan, c); err == nil {
			plan, outcome = s.apply(ctx, target, plan, c)
			err = s.conclude(ctx, f, c, outcome)
		}
	} else if err == nil && s.concludesDiffs {
		err = s.writeMetadataIfAny(ctx, f, c.apply.metadataPath)
	}
	if s.format == formatJSON {
		if printErr := s.ui.PlanJSON(plan, c.view.View, outcome); err == nil {
			err = printErr
		}
	}
	return err
}

func (s *session) planApp(ctx context.Context, f *appFlags, flags *planFlags, view *viewFlags, makePlan planner) (*app.App, *app.Plan, error) {
	options, err := s.planOptions(flags)
	if err != nil {
		return nil, nil, err
	}
	options.ShowSecrets = view.showSecrets
	target, err := s.open(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	view.Target = s.target()
	plan, err := makePlan(ctx, target, options)
	return target, plan, err
}

// approve runs the preflight checks and asks the user.
func (s *session) approve(ctx context.Context, plan *app.Plan, c *change) error {
	if err := plan.Preflight(ctx); err != nil {
		return err
	}
	if len(plan.Steps) == 0 && !c.deletes || c.tests {
		return nil
	}
	return s.confirm(ctx)
}

// approveAgain shows and confirms a plan that replaces an approved one.
func (s *session) approveAgain(ctx context.Context, approved, again *app.Plan, c *change) error {
	if holds, err := s.stillApproved(ctx, approved, again); holds || err != nil {
		return err
	}
	s.ui.Notice("Another deploy has changed the app meanwhile, so the plan was made again")
	if err := s.ui.Plan(again, c.view.View); err != nil {
		return err
	}
	return s.approve(ctx, again, c)
}

// apply runs a plan while showing its progress and its pods' logs. It returns the plan that ran, which is a new one if
// another deploy changed the app after planning.
func (s *session) apply(ctx context.Context, target *app.App, plan *app.Plan, c *change) (*app.Plan, *ui.Outcome) {
	started := time.Now()
	follow, stopLogs := s.followLogs(ctx, c.apply)
	defer stopLogs()
	defer s.tellHiddenPods(ctx, plan, c.apply)()
	options := c.apply.options
	limit := newBlockLimit(c.apply.failAfter, &options)
	progress, stop := s.showProgress(ctx, plan, limit)

	outcome := &ui.Outcome{}
	// A failed hook may be deleted and a rollback replaces the failing pods, so both are diagnosed before the apply ends.
	diagnose := sync.OnceFunc(func() { outcome.Findings = s.diagnose(ctx, progress.Stuck()) })
	options.Kapp = &c.apply.kapp
	options.OnEvent = func(event clusterapply.Event) { observe(event, progress, follow, diagnose) }
	options.OnReplan = func(again *app.Plan) error {
		stop()
		approved := plan
		plan, c.changed = again, c.changed || len(again.Steps) > 0
		if err := s.approveAgain(ctx, approved, plan, c); err != nil {
			return err
		}
		progress, stop = s.showProgress(ctx, plan, limit)
		return nil
	}
	options.OnRollback = func(back *app.Plan) {
		stop()
		diagnose()
		s.ui.Notice("The deploy failed; rolling back")
		if err := s.ui.Plan(back, c.view.View); err != nil {
			s.warn(err)
		}
		// --fail-after does not apply here, since an aborted rollback would leave the app half restored.
		progress, stop = s.showProgress(ctx, back, blockLimit{})
	}
	outcome.Result, outcome.Err = target.Apply(ctx, plan, options)
	stop()

	if outcome.Err == nil {
		s.showNotes(plan)
		s.summary = append(s.summary, c.summarize(plan, outcome.Revision, time.Since(started)))
	} else {
		diagnose()
	}
	return plan, outcome
}

// followLogs shows the logs of the objects that are given to follow, if the flags ask for any.
func (s *session) followLogs(ctx context.Context, f *applyFlags) (follow func(*resources.Object), stop func()) {
	if !f.logs && !f.allLogs {
		return func(*resources.Object) {}, func() {}
	}
	follower := logs.Follow(ctx, s.client, f.allLogs, func(line logs.Line) { s.ui.DeployLogLine(s.secrets.line(line)) }, s.warn)
	return follower.Add, follower.Stop
}

// observe passes an event of an apply to the progress display and the log follower, and diagnoses a failed hook.
func observe(event clusterapply.Event, progress *ui.Progress, follow func(*resources.Object), diagnose func()) {
	progress.Event(event)
	if event.Type == clusterapply.Applied && event.Step.Op != diff.Delete {
		follow(event.Object)
	}
	if event.Type == clusterapply.Failed && event.Step.Hook {
		diagnose()
	}
}

func (c *change) summarize(plan *app.Plan, revision int, took time.Duration) string {
	if c.tests {
		return summarizeTests(plan)
	}
	writes := slices.DeleteFunc(slices.Clone(plan.Steps), func(step *clusterapply.Step) bool { return step.Op == diff.Noop })
	text := "no changes to " + plan.App.Name
	if len(writes) > 0 {
		text = fmt.Sprintf("%s to %s in %s", ui.Count(len(writes), "change"), plan.App.Name, took.Round(time.Millisecond))
	}
	if c.deletes && !plan.Partial {
		text += ", and the app is removed"
	}
	if revision > 0 {
		text += fmt.Sprintf(" (revision %d)", revision)
	}
	return text
}

// conclude writes the metadata file after an apply, and returns the command's error, with the rollback command if there is one.
func (s *session) conclude(ctx context.Context, f *appFlags, c *change, outcome *ui.Outcome) error {
	metadataErr := s.writeMetadata(ctx, f, c.apply.metadataPath)
	if outcome.Err == nil {
		return metadataErr
	}
	if outcome.Previous > 0 && outcome.Revision > 0 && !c.deletes {
		outcome.GoBack = s.rollbackLine(s.refOf(f), outcome.Previous)
	}
	return failure{outcome}
}

func (s *session) writeMetadata(ctx context.Context, f *appFlags, path string) error {
	if path == "" {
		return nil
	}
	r, err := s.findRecord(ctx, f)
	if err != nil {
		return fmt.Errorf("--app-metadata-file-output: %w", err)
	}
	return os.WriteFile(path, []byte(manifest.String(r.ConfigMap.Object, "data", "spec")), 0o644)
}

// exit turns a success into the exit status that --diff-exit-status or --apply-exit-status asks for.
func (c *change) exit(err error) error {
	switch {
	case err != nil:
		return err
	case c.view.dryRun && (c.view.exitStatus || !c.concludesDiff):
		return c.view.exit(c.changed)
	case c.apply.exitStatus:
		return kappExit("applying", "changes", c.changed)
	}
	return nil
}

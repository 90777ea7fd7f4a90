package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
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

// addChangeFlags defines what all commands that change apps share.
func (s *session) addChangeFlags(cmd *cobra.Command, groups ...planGroup) *change {
	cmd.Annotations = labels.Merge(cmd.Annotations, fullOutput())
	s.addOutputFlag(cmd)
	return &change{plan: s.addPlanFlags(cmd, groups...), view: addViewFlags(cmd, "diff-", false, true), apply: addApplyFlags(cmd.Flags(), "")}
}

// planner makes one kind of plan of a set of apps, and appPlanner of one app. The app comes first, so that a method
// such as (*app.App).PlanDelete is an appPlanner.
type (
	planner    func(context.Context, app.PlanOptions) (*appset.Plan, error)
	appPlanner func(*app.App, context.Context, app.PlanOptions) (*app.Plan, error)
)

// oneApp returns the planner of a set that has only the app which the flags name.
func (s *session) oneApp(makePlan appPlanner) planner {
	return func(ctx context.Context, options app.PlanOptions) (*appset.Plan, error) {
		target, err := s.open(ctx)
		if err != nil {
			return nil, err
		}
		plan, err := makePlan(target, ctx, options)
		if err != nil {
			return nil, err
		}
		return appset.Of(target, plan), nil
	}
}

// change is the way of every command that changes apps: plan, show, ask, apply, report.
func (s *session) change(ctx context.Context, c *change, makePlan planner) error {
	if err := preflight.Validate(c.apply.preflights); err != nil {
		return err
	}
	if c.apply.metadataPath != "" && strings.HasPrefix(s.app.name, names.LabelledApp) {
		return errors.New("--app-metadata-file-output needs an app with a record, not a label")
	}
	c.plan.kapp.Preflights = c.apply.preflights
	plan, err := s.makePlan(ctx, c.plan, c.view, makePlan)
	if err != nil {
		return err
	}
	if err := s.show(plan, c); err != nil {
		return err
	}
	var outcomes []ui.Outcome
	if err = plan.Refusal; err == nil && !c.view.dryRun {
		if err = s.approve(ctx, plan, c); err == nil {
			outcomes, err = s.apply(ctx, plan, c)
		}
	} else if err == nil && plan.Alone() != nil && s.concludesDiffs {
		// After --diff-run a new app has no record.
		if err = s.writeMetadata(ctx, c.apply.metadataPath); errors.Is(err, app.ErrNotFound) {
			err = nil
		}
	}
	if s.format == formatJSON {
		return cmp.Or(err, s.ui.SetJSON(plan, c.view.View, outcomes, err))
	}
	return err
}

func (s *session) makePlan(ctx context.Context, flags *planFlags, view *viewFlags, makePlan planner) (*appset.Plan, error) {
	options, err := s.planOptions(flags)
	if err != nil {
		return nil, err
	}
	options.ShowSecrets = view.showSecrets
	plan, err := makePlan(ctx, options)
	if s.client != nil {
		view.Target = s.target()
	}
	if err == nil && plan.Alone() == nil {
		for _, a := range plan.Apps {
			s.on(a).secrets.apps = append(s.on(a).secrets.apps, a)
		}
	}
	return plan, err
}

// on returns the session for an app's cluster.
func (s *session) on(a *appset.AppPlan) *session { return cmp.Or(s.project.clusters[a.Context], s) }

func (s *session) show(plan *appset.Plan, c *change) error {
	c.changed = c.changed || hasSteps(plan)
	err := s.ui.SetPlan(plan, c.view.View)
	if one := plan.Alone(); err == nil && one != nil && c.deletes && one.Partial {
		s.ui.Notice(fmt.Sprintf("App '%s' (namespace: %s) will not be fully deleted because some resources are excluded by filters",
			one.App.Name, one.App.StateNamespace))
	}
	return err
}

// hasSteps counts a project's delete or rename of an app, and the delete of a namespace, as a step.
func hasSteps(plan *appset.Plan) bool {
	return len(plan.Namespaces) > 0 || slices.ContainsFunc(plan.Apps, func(a *appset.AppPlan) bool {
		return len(a.Steps) > 0 || a.Removes || a.Renames() && plan.Alone() == nil
	})
}

// approve runs the preflight checks and asks the user.
func (s *session) approve(ctx context.Context, plan *appset.Plan, c *change) error {
	if err := plan.Preflight(ctx); err != nil || c.tests {
		return err
	}
	if hasSteps(plan) || c.deletes && len(plan.Apps) > 0 {
		return s.confirm(ctx)
	}
	return nil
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

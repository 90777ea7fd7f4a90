package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project"
)

// projectPlanner makes one kind of plan of a project.
type projectPlanner func(context.Context, app.PlanOptions) (*project.Plan, error)

func (s *session) planProjectDeploy(ctx context.Context, options app.PlanOptions) (*project.Plan, error) {
	p, err := s.loadProject(s.projectSources(), false)
	if err != nil {
		return nil, err
	}
	return p.Plan(ctx, options)
}

// projectSources returns the options of a project whose apps are rendered.
func (s *session) projectSources() project.Options {
	regenerate, _ := s.flags.GetBool("regenerate")
	keys, _ := s.flags.GetStringArray("regenerate-key")
	return project.Options{Regenerate: regenerate, RegenerateKeys: keys, Progress: s.ui.Notice}
}

func (s *session) planProjectDelete(ctx context.Context, options app.PlanOptions) (*project.Plan, error) {
	p, err := s.loadProject(project.Options{SkipSources: true}, false)
	if err != nil {
		return nil, err
	}
	return p.PlanDelete(ctx, options)
}

func (s *session) checkProjectPlanFlags(saved *project.SavedPlan) error {
	if s.flags.Changed("env") && s.project.environment != saved.Environment {
		return fmt.Errorf("The plan was made with -e %s, not %s", saved.Environment, s.project.environment)
	}
	decided := append([]string{"app", "skip-app", "include-needs", "context", "kubeconfig-context", "project", "ssa", "ssa-enabled"}, projectDecides...)
	return s.refuseFlags(decided, "the plan of a project; give it to the diff that saves the plan")
}

// resumeProject returns the planner for a project's saved plan, as given with --plan.
func (s *session) resumeProject(saved *project.SavedPlan) projectPlanner {
	return func(ctx context.Context, options app.PlanOptions) (*project.Plan, error) {
		kubeconfig, err := s.projectKubeconfig()
		if err != nil {
			return nil, err
		}
		return saved.Resume(ctx, kubeconfig, options, s.ui.Warn)
	}
}

func (s *session) planProject(ctx context.Context, flags *planFlags, view *viewFlags, makePlan projectPlanner) (*project.Plan, error) {
	options, err := s.planOptions(flags)
	if err != nil {
		return nil, err
	}
	options.ShowSecrets = view.showSecrets
	plan, err := makePlan(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, a := range plan.Apps {
		s.project.clusters[a.Context].secrets.addApp(a)
	}
	return plan, nil
}

// diffProject is diff -e.
func (s *session) diffProject(ctx context.Context, f *diffFlags) error {
	plan, err := s.planProject(ctx, f.plan, f.view, s.planProjectDeploy)
	if err == nil {
		err = cluster.Each(plan.Apps, func(_ int, a *project.AppPlan) error { return a.NoteEdits(ctx) })
	}
	if err == nil {
		err = s.showProjectDiff(plan, f.view)
	}
	if err == nil {
		err = s.savePlan(ctx, f.out, plan)
	}
	if err != nil {
		return err
	}
	return cmp.Or(f.exit(ui.ProjectHasChanges(plan), hasSteps(plan)), s.refusalExit(plan.Refusal))
}

func (s *session) showProjectDiff(plan *project.Plan, view *viewFlags) (err error) {
	switch s.format {
	case formatJSON:
		err = s.ui.ProjectJSON(plan, view.View, nil, nil)
	case formatMarkdown:
		err = s.ui.ProjectMarkdown(plan, view.View)
	case formatMermaid:
		s.ui.ProjectMermaid(plan)
	default:
		err = s.ui.ProjectPlan(plan, view.View)
	}
	if plan.Refusal != nil {
		s.ui.WouldRefuse(plan.Refusal)
	}
	return err
}

func hasSteps(plan *project.Plan) bool {
	return slices.ContainsFunc(plan.Apps, func(a *project.AppPlan) bool { return len(a.Steps) > 0 || a.Removes || a.Renames() })
}

// changeProject plans, shows, checks, confirms and applies, as changeApp does for one app.
func (s *session) changeProject(ctx context.Context, c *change, makePlan projectPlanner) error {
	if err := preflight.Validate(c.apply.preflights); err != nil {
		return err
	}
	c.plan.kapp.Preflights = c.apply.preflights
	plan, err := s.planProject(ctx, c.plan, c.view, makePlan)
	if err != nil {
		return err
	}
	c.changed = hasSteps(plan)
	if err := s.ui.ProjectPlan(plan, c.view.View); err != nil {
		return err
	}
	var outcomes []ui.AppOutcome
	if err = plan.Refusal; err == nil && !c.view.dryRun {
		if err = s.approveProject(ctx, plan); err == nil {
			outcomes, err = s.applyProject(ctx, plan, c)
		}
	}
	if s.format == formatJSON {
		return errors.Join(err, s.ui.ProjectJSON(plan, c.view.View, outcomes, err))
	}
	return err
}

func (s *session) approveProject(ctx context.Context, plan *project.Plan) error {
	err := cluster.Each(plan.Apps, func(_ int, a *project.AppPlan) error {
		if a.Missing() {
			return nil
		}
		if err := a.Preflight(ctx); err != nil {
			return fmt.Errorf("app %s on %s: %w", a.App.Name, a.Context, err)
		}
		return nil
	})
	if err != nil || !hasSteps(plan) {
		return err
	}
	return s.confirm(ctx)
}

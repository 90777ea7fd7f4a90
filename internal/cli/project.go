package cli

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

// projectPlanner returns the planner that loads the project and calls one of its Plan methods.
func (s *session) projectPlanner(load project.Options, makePlan func(*appset.Set, context.Context, app.PlanOptions) (*appset.Plan, error)) planner {
	return func(ctx context.Context, options app.PlanOptions) (*appset.Plan, error) {
		p, err := s.loadProject(ctx, load, false)
		if err != nil {
			return nil, err
		}
		return makePlan(p, ctx, options)
	}
}

// projectSources returns the options of a project whose apps are rendered.
func (s *session) projectSources() project.Options {
	regenerate, _ := s.flags.GetBool("regenerate")
	keys, _ := s.flags.GetStringArray("regenerate-key")
	return project.Options{Regenerate: regenerate, RegenerateKeys: keys, Progress: s.ui.Notice}
}

func (s *session) checkProjectPlanFlags(saved *appset.SavedPlan) error {
	if s.flags.Changed("env") && s.project.environment != saved.Environment {
		return fmt.Errorf("The plan was made with -e %s, not %s", saved.Environment, s.project.environment)
	}
	decided := append([]string{"app", "skip-app", "selector", "var", "include-needs", "context", "kubeconfig-context", "project", "ssa", "ssa-enabled"}, projectDecides...)
	return s.refuseFlags(decided, "the plan of a project; give it to the diff that saves the plan")
}

// resumeProject returns the planner for a project's saved plan, as given with --plan.
func (s *session) resumeProject(saved *appset.SavedPlan) planner {
	return func(ctx context.Context, options app.PlanOptions) (*appset.Plan, error) {
		kubeconfig, err := s.projectKubeconfig()
		if err != nil {
			return nil, err
		}
		return saved.Resume(ctx, kubeconfig, options, s.ui.Warn)
	}
}

package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project"
)

// diffSaved is diff --plan. It makes the plan again, as deploy --plan would. If
// that fails, it shows the plan as it was saved, with the reason as its refusal.
func (s *session) diffSaved(ctx context.Context, f *diffFlags) error {
	if f.out != "" || len(f.oldPaths) > 0 {
		return errors.New("--out and --file2 cannot be used with --plan")
	}
	saved, whole, err := s.openSaved(f.planPath, f.target, f.plan)
	if err != nil {
		return err
	}
	if whole != nil {
		return s.diffSavedProject(ctx, f, whole)
	}
	_, plan, err := s.planApp(ctx, f.target, f.plan, f.view, func(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
		plan, err := resumeApp(saved)(ctx, target, options)
		// Mermaid output cannot fall back on the saved plan, which does not hold the order of its steps.
		if err == nil || ctx.Err() != nil || s.format == formatMermaid {
			return plan, err
		}
		plan = saved.Reviewed()
		plan.Refusal = err
		return plan, nil
	})
	if err == nil {
		err = s.showDiff(plan, f.view)
	}
	if err != nil {
		return err
	}
	return cmp.Or(s.judgeSaved(plan.Refusal), f.exit(ui.HasChanges(plan), len(plan.Steps) > 0))
}

func (s *session) diffSavedProject(ctx context.Context, f *diffFlags, saved *project.SavedPlan) error {
	plan, err := s.planProject(ctx, f.plan, f.view, s.resumeProject(saved))
	if err != nil && ctx.Err() == nil {
		plan = saved.Reviewed()
		plan.Refusal, err = err, nil
	}
	if err == nil {
		err = s.showProjectDiff(plan, f.view)
	}
	if err != nil {
		return err
	}
	return cmp.Or(s.judgeSaved(plan.Refusal), f.exit(ui.ProjectHasChanges(plan), hasSteps(plan)))
}

func (s *session) judgeSaved(refusal error) error {
	if refusal != nil {
		return errors.New("The saved plan cannot be applied now")
	}
	s.ui.Notice("The saved plan still applies")
	return nil
}

package cli

import (
	"context"
	"errors"

	"github.com/deployer/deployer/pkg/app"
)

// diffSaved is diff --plan. It makes the plan again, as deploy --plan would. If
// that fails, it shows the plan as it was saved, with the reason as its refusal.
func (s *session) diffSaved(ctx context.Context, f *diffFlags) error {
	if f.out != "" || len(f.oldPaths) > 0 {
		return errors.New("--out and --file2 cannot be used with --plan")
	}
	saved, resume, err := s.openSaved(f.planPath, f.target, f.plan)
	if err != nil {
		return err
	}
	_, plan, err := s.planApp(ctx, f.target, f.plan, f.view, func(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
		plan, err := resume(ctx, target, options)
		// Only a plan that was made again has an order to draw.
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
	switch {
	case err != nil:
		return err
	case plan.Refusal != nil:
		return errors.New("The saved plan cannot be applied now")
	}
	s.ui.Notice("The saved plan still applies")
	return f.exit(plan)
}

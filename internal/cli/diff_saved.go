package cli

import (
	"context"
	"errors"
)

// diffSaved is diff --plan. It makes the plan again, as deploy --plan would. If
// that fails, it shows the plan as it was saved, with the reason as its refusal.
func (s *session) diffSaved(ctx context.Context, f *diffFlags) error {
	if f.out != "" || len(f.oldPaths) > 0 {
		return errors.New("--out and --file2 cannot be used with --plan")
	}
	resume, reviewed, err := s.openSaved(f.planPath, f.target, f.plan)
	if err != nil {
		return err
	}
	plan, err := s.makePlan(ctx, f.plan, f.view, resume)
	if err != nil {
		plan = reviewed()
		one := plan.Alone()
		// A saved plan does not hold the order of an app's steps, which Mermaid output draws.
		if ctx.Err() != nil || one != nil && s.format == formatMermaid {
			return err
		}
		if plan.Refusal = err; one != nil {
			one.Refusal = err
		}
	}
	if err := s.showDiff(plan, f.view); err != nil {
		return err
	}
	if plan.Refusal != nil {
		return errors.New("The saved plan cannot be applied now")
	}
	s.ui.Notice("The saved plan still applies")
	return f.exit(plan)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
)

// savePlan writes a new file and renames it, so that neither the permissions
// of an old one nor half a plan can remain.
func savePlan(ctx context.Context, plan *app.Plan, path string) error {
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out: %s is not a regular file; a plan holds Secrets, so it goes to no link or stream", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	defer os.Remove(file.Name())
	if err = errors.Join(plan.Save(ctx, file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return nil
}

func loadPlan(path string) (*app.SavedPlan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	defer file.Close()
	saved, err := app.LoadPlan(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// deploySaved is deploy --plan.
func (s *session) deploySaved(ctx context.Context, path string, target *appFlags, c *change) error {
	for _, name := range append(c.plan.names, "file") {
		if s.flags.Changed(name) && name != "wait" {
			return fmt.Errorf("--%s cannot be used with --plan; give it to the diff that saves the plan", name)
		}
	}
	saved, err := loadPlan(path)
	if err != nil {
		return err
	}
	if err := s.aimAt(saved.App, target); err != nil {
		return err
	}
	return s.changeApp(ctx, target, c, func(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
		plan, err := target.Resume(ctx, saved, options)
		if err == nil && options.SSA != nil && *options.SSA != (plan.Mode == diff.SSA) {
			return nil, fmt.Errorf("The plan was made in %s mode, which --ssa=%t contradicts", plan.Mode, *options.SSA)
		}
		return plan, err
	})
}

// aimAt sets the flags that name an app to those of a saved plan. Any that were given must agree.
func (s *session) aimAt(ref app.Ref, f *appFlags) error {
	f.name = strings.TrimSuffix(f.name, record.Suffix)
	for _, flag := range []struct {
		name    string
		value   *string
		planned string
	}{
		{"app", &f.name, ref.Name},
		{"namespace", &s.overrides.Context.Namespace, ref.Namespace},
		{"app-namespace", &f.stateNamespace, cmp.Or(ref.StateNamespace, ref.Namespace)},
	} {
		if *flag.value != "" && *flag.value != flag.planned {
			return fmt.Errorf("The plan was made with --%s %s, not %s", flag.name, flag.planned, *flag.value)
		}
		*flag.value = flag.planned
	}
	return nil
}

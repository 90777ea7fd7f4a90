package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/encrypt"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/diff"
)

// planKeys are the flags that encrypt and decrypt a saved plan.
type planKeys struct {
	publicKeys, identityFiles []string
	recipients                encrypt.Recipients
}

func (k *planKeys) addIdentityFlag(flags *pflag.FlagSet) {
	flags.StringArrayVar(&k.identityFiles, "identity", nil, "Decrypt the saved plan with the private key in this `file` (repeatable)")
}

// check validates the flags and parses the public keys. They are not parsed as flag values, because pflag's error would
// quote a private key given by mistake.
func (k *planKeys) check(outPath, planPath string) error {
	switch {
	case outPath == "" && len(k.publicKeys) > 0:
		return errors.New("--encrypt-to needs --out")
	case planPath == "" && len(k.identityFiles) > 0:
		return errors.New("--identity needs --plan; SOPS finds its key by itself, as in $SOPS_AGE_KEY_FILE")
	}
	for _, key := range k.publicKeys {
		if err := k.recipients.Add(key); err != nil {
			return fmt.Errorf("--encrypt-to: %w", err)
		}
	}
	return nil
}

// writePlanFile writes a temporary file and renames it, so that the plan never inherits an old file's permissions and
// is never left half written.
func (s *session) writePlanFile(path string, save func(io.Writer) error) error {
	if info, err := os.Lstat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out: %s is not a regular file; a plan holds Secrets, so it goes to no link or stream", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	defer os.Remove(file.Name())
	if err = errors.Join(s.planKeys.recipients.Write(file, save), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return nil
}

func (s *session) readPlanFile(path string, load func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	defer file.Close()
	plain, err := encrypt.Open(file, s.planKeys.identityFiles)
	if err == nil {
		err = load(plain)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// openSaved reads a saved plan, which is either one app's or a whole project's. It returns the planner that makes it
// again, and the plan as it was shown. For one app's, it sets the flags to name that app.
func (s *session) openSaved(path string, target *appFlags, flags *planFlags) (resume planner, reviewed func() *appset.Plan, err error) {
	for _, name := range flags.names {
		if s.flags.Changed(name) && name != "wait" && name != "ignore-forecast" {
			return nil, nil, fmt.Errorf("--%s cannot be used with --plan; give it to the diff that saves the plan", name)
		}
	}
	var saved *app.SavedPlan
	var whole *appset.SavedPlan
	err = s.readPlanFile(path, func(r io.Reader) (err error) {
		var read bytes.Buffer
		if whole, err = appset.LoadPlan(io.TeeReader(r, &read)); errors.Is(err, appset.ErrNotAProjectPlan) {
			saved, err = app.LoadPlan(io.MultiReader(&read, r))
		}
		return err
	})
	switch {
	case err != nil:
		return nil, nil, err
	case whole != nil:
		return s.resumeProject(whole), whole.Reviewed, s.checkProjectPlanFlags(whole)
	}
	reviewed = func() *appset.Plan { return appset.Of(nil, saved.Reviewed()) }
	return s.oneApp(target, resumeApp(saved)), reviewed, cmp.Or(s.refuseFlags([]string{"env", "project"}, "the plan of one app"), s.aimAt(saved.App, target))
}

func resumeApp(saved *app.SavedPlan) appPlanner {
	return func(target *app.App, ctx context.Context, options app.PlanOptions) (*app.Plan, error) {
		plan, err := target.Resume(ctx, saved, options)
		if err == nil && options.SSA != nil && *options.SSA != (plan.Mode == diff.SSA) {
			return nil, fmt.Errorf("The plan was made in %s mode, which --ssa=%t contradicts", plan.Mode, *options.SSA)
		}
		return plan, err
	}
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

package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

type diffFlags struct {
	plan     *planFlags
	view     *viewFlags
	from     *sourceFlags
	oldPaths []string
	out      string
	planPath string
	exitCode bool
}

func (s *session) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff",
		Short: "Show what a deploy would change, without writing anything",
		Long: "Show what a deploy would change, without writing anything.\n\n" +
			"Without input, compare the cluster with the app's last revision.\n" +
			"With --file2, compare two sets of files and use no cluster.\n" +
			"The exit code is 3 if a deploy would refuse the plan.",
		Example: s.examples(
			"diff -a web -f manifests/",
			"diff -a web -f manifests/ -o markdown --out web.plan",
			"diff -a web --chart ./chart --set image.tag=1.28",
			"diff -a web --exit-code",
			"diff -e production",
			"diff --plan web.plan",
			"diff -f new/ --file2 old/"),
		Annotations: fullOutput(),
	}
	s.addAppFlags(cmd)
	f := &diffFlags{
		plan: s.addPlanFlags(cmd, append([]planGroup{prevAppFlag, createNamespaceFlag, releaseNameFlag}, deployGroups...)...),
		view: addViewFlags(cmd, "diff-", true, true),
	}
	s.addSelectionFlags(cmd)
	f.from = addSourceFlags(cmd)
	addOldFilesFlag(cmd, &f.oldPaths)
	cmd.Flags().StringVar(&f.out, "out", "", "Save the plan in this `file` for deploy --plan; it holds the app's Secrets")
	cmd.Flags().StringArrayVar(&s.planKeys.publicKeys, "encrypt-to", nil, "Encrypt the saved plan with age to this public `key` (repeatable)")
	cmd.Flags().StringVar(&f.planPath, "plan", "", "Show the plan in this `file` again, and fail if it no longer applies")
	s.planKeys.addIdentityFlag(cmd.Flags())
	f.plan.names = append(f.plan.names, f.from.names()...)
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "Exit with 2 if there are changes, whether or not a deploy would refuse them")
	s.addOutputFlag(cmd, formatMarkdown, formatMermaid)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if err := s.planKeys.check(f.out, f.planPath); err != nil {
			return err
		}
		if f.planPath != "" {
			return s.diffSaved(ctx, f)
		}
		plan, err := s.planDiff(ctx, f)
		if err != nil {
			return err
		}
		if err := s.showDiff(plan, f.view); err != nil {
			return err
		}
		if err := s.savePlan(ctx, f.out, plan); err != nil {
			return err
		}
		if err := f.exit(plan); err != nil || plan.Refusal == nil || s.diffsAlwaysSucceed {
			return err
		}
		return exitStatus{code: 3} // The refusal has been printed with the plan.
	})
	return cmd
}

func (f *diffFlags) exit(plan *appset.Plan) error {
	if f.exitCode && ui.SetHasChanges(plan) {
		return exitStatus{code: 2}
	}
	return f.view.exit(hasSteps(plan))
}

func (s *session) planDiff(ctx context.Context, f *diffFlags) (*appset.Plan, error) {
	if s.usesProject() {
		plan, err := s.makePlan(ctx, f.plan, f.view, s.projectPlanner(s.projectSources(), (*appset.Set).Plan))
		if err != nil {
			return nil, err
		}
		return plan, cluster.Each(plan.Apps, func(_ int, a *appset.AppPlan) error { return a.NoteEdits(ctx) })
	}
	if len(f.oldPaths) > 0 {
		if s.app.name != "" || f.out != "" || len(f.from.paths) == 0 || f.from.chart.Ref != "" {
			return nil, errors.New("--file2 compares files with files, so it needs -f and cannot be used with -a, --out or a chart")
		}
		return s.compareFiles(ctx, f.oldPaths, f.from.paths, f.plan, f.view)
	}
	input, err := s.input(f.from)
	if err != nil {
		return nil, err
	}
	makePlan := planInput(input)
	if isEmpty(input) {
		makePlan = (*app.App).PlanDrift
	}
	return s.makePlan(ctx, f.plan, f.view, s.oneApp(makePlan))
}

// showDiff prints a plan that will not be applied, in the chosen format.
func (s *session) showDiff(plan *appset.Plan, view *viewFlags) (err error) {
	switch s.format {
	case formatJSON:
		err = s.ui.SetJSON(plan, view.View, nil, nil)
	case formatMarkdown:
		err = s.ui.SetMarkdown(plan, view.View)
	case formatMermaid:
		s.ui.SetMermaid(plan)
	default:
		err = s.ui.SetPlan(plan, view.View)
	}
	if plan.Refusal != nil {
		s.ui.WouldRefuse(plan.Refusal)
	}
	return err
}

// exit returns the exit status that --diff-exit-status asks for, or nil without that flag.
func (f *viewFlags) exit(changed bool) error {
	if f.exitStatus {
		return kappExit("diffing", "pending changes", changed)
	}
	return nil
}

// diffSaved is diff --plan. It makes the plan again, as deploy --plan would. If
// that fails, it shows the plan as it was saved, with the reason as its refusal.
func (s *session) diffSaved(ctx context.Context, f *diffFlags) error {
	if f.out != "" || len(f.oldPaths) > 0 {
		return errors.New("--out and --file2 cannot be used with --plan")
	}
	resume, reviewed, err := s.openSaved(f.planPath, f.plan)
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

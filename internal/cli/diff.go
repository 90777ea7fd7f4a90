package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
)

type diffFlags struct {
	target   *appFlags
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
	f := &diffFlags{
		target: s.addAppFlags(cmd),
		plan:   s.addPlanFlags(cmd, append([]planGroup{prevAppFlag, createNamespaceFlag}, deployGroups...)...),
		view:   addViewFlags(cmd, "diff-", true, true),
	}
	s.addSkipAppFlag(cmd)
	s.addIncludeNeedsFlag(cmd)
	f.from = addSourceFlags(cmd)
	addOldFilesFlag(cmd, &f.oldPaths)
	cmd.Flags().StringVar(&f.out, "out", "", "Save the plan in this `file` for deploy --plan; it holds the app's Secrets")
	s.planKeys.addEncryptFlag(cmd.Flags())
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
		if s.usesProject() {
			return s.diffProject(ctx, f)
		}
		plan, err := s.planDiff(ctx, f)
		if err != nil {
			return err
		}
		if err := s.showDiff(plan, f.view); err != nil {
			return err
		}
		if err := s.savePlan(ctx, f.out, plan.Save); err != nil {
			return err
		}
		return cmp.Or(f.exit(ui.HasChanges(plan), len(plan.Steps) > 0), s.refusalExit(plan.Refusal))
	})
	return cmd
}

// savePlan does nothing for an empty path.
func (s *session) savePlan(ctx context.Context, path string, save func(context.Context, io.Writer) error) error {
	if path == "" {
		return nil
	}
	err := s.writePlanFile(path, func(w io.Writer) error { return save(ctx, w) })
	if err == nil {
		s.ui.Notice("Saved the plan in " + path)
	}
	return err
}

func (f *diffFlags) exit(hasChanges, hasSteps bool) error {
	if f.exitCode && hasChanges {
		return exitStatus{code: 2}
	}
	return f.view.exit(hasSteps)
}

// refusalExit ends the diff of a plan that a deploy would refuse. The refusal has been printed with the plan.
func (s *session) refusalExit(refusal error) error {
	if refusal == nil || s.diffsAlwaysSucceed {
		return nil
	}
	return exitStatus{code: 3}
}

func (s *session) planDiff(ctx context.Context, f *diffFlags) (*app.Plan, error) {
	if len(f.oldPaths) > 0 {
		if f.target.name != "" || f.out != "" || len(f.from.paths) == 0 || f.from.chart.Ref != "" {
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
		makePlan = func(ctx context.Context, target *app.App, options app.PlanOptions) (*app.Plan, error) {
			return target.PlanDrift(ctx, options)
		}
	}
	_, plan, err := s.planApp(ctx, f.target, f.plan, f.view, makePlan)
	return plan, err
}

// showDiff prints a plan that will not be applied, in the chosen format.
func (s *session) showDiff(plan *app.Plan, view *viewFlags) (err error) {
	switch s.format {
	case formatJSON:
		err = s.ui.PlanJSON(plan, view.View, nil)
	case formatMarkdown:
		err = s.ui.Markdown(plan, view.View)
	case formatMermaid:
		var labels []string
		var next [][]int
		if plan.Mode != "" { // Files that are only compared have no order.
			labels, next = plan.Order()
		}
		s.ui.Mermaid(plan.Steps, labels, next)
	default:
		err = s.ui.Plan(plan, view.View)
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

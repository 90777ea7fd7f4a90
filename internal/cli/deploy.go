package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

func (s *session) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Deploy an app: show the changes, apply them in order, wait and prune",
		Example: s.examples(
			"deploy -a web -f manifests/",
			"deploy -a web -f manifests/ --ssa --ssa-yield-field .spec.replicas -c",
			"deploy -a web --chart oci://example.com/charts/web --version 1.4.0 --values production.yaml",
			"deploy -e production",
			"deploy --plan web.plan -y"),
	}
	var planPath string
	s.addAppFlags(cmd)
	s.addSelectionFlags(cmd)
	from := addSourceFlags(cmd)
	cmd.Flags().StringVar(&planPath, "plan", "", "Apply the plan that diff --out saved in this `file`, or refuse if the cluster has moved")
	s.planKeys.addIdentityFlag(cmd.Flags())
	c := s.addDeployFlags(cmd, prevAppFlag, createNamespaceFlag, releaseNameFlag)
	c.plan.names = append(c.plan.names, from.names()...)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if err := s.planKeys.check("", planPath); err != nil {
			return err
		}
		if planPath != "" {
			resume, _, err := s.openSaved(planPath, c.plan)
			if err != nil {
				return err
			}
			return c.exit(s.change(ctx, c, resume))
		}
		if s.usesProject() {
			return c.exit(s.change(ctx, c, s.projectPlanner(s.projectSources(), (*appset.Set).Plan)))
		}
		input, err := s.input(from)
		if err != nil {
			return err
		}
		if isEmpty(input) {
			return errNoInput
		}
		c.view.Paths, c.concludesDiff = input.Paths, s.concludesDiffs
		return c.exit(s.change(ctx, c, s.oneApp(planInput(input))))
	})
	return cmd
}

func planInput(input app.Input) appPlanner {
	return func(target *app.App, ctx context.Context, options app.PlanOptions) (*app.Plan, error) {
		return target.Plan(ctx, input, options)
	}
}

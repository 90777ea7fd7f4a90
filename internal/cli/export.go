package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/source/chart"
)

func (s *session) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "export",
		Short:       "Hand an app to Helm, in place and with its history",
		Example:     s.examples("export --to-helm -a web", "export --to-helm -a web --chart ./chart", "export --to-helm -e production"),
		Annotations: fullOutput(),
	}
	var toHelm, dryRun bool
	var from chart.Source
	var options app.ApplyOptions
	flags := cmd.Flags()
	s.addAppFlags(cmd)
	s.addSelectionFlags(cmd)
	flags.BoolVar(&toHelm, "to-helm", false, "Make the app a Helm release, and forget the app")
	onceFlag(flags, &from.Ref, "chart", "", "Where the app's `chart` is (default: where its last deploy found it)")
	flags.StringVar(&from.Repo, "repo", "", "Find the chart in the repository at this `URL`")
	addFetchFlags(flags, &from.Fetch)
	flags.BoolVar(&dryRun, "diff-run", false, "Stop after showing the plan")
	addLockTimeoutFlag(flags, "", &options)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if !toHelm {
			return errors.New("Say where the app goes, with --to-helm")
		}
		exports, err := s.planExports(ctx, &from)
		if err != nil {
			return err
		}
		if err := s.ui.Exports(exports); err != nil || dryRun {
			return err
		}
		if exports = slices.DeleteFunc(exports, func(x appset.Export) bool { return x.Done }); len(exports) == 0 {
			return nil
		}
		if err := s.confirm(ctx); err != nil {
			return err
		}
		s.summary = append(s.summary, ui.Count(len(exports), "app")+" exported")
		return cluster.Each(exports, func(_ int, x appset.Export) error {
			if err := x.Apply(ctx, options); err != nil {
				return fmt.Errorf("app %s on %s: %w", x.App.Name, x.Context, err)
			}
			return nil
		})
	})
	return cmd
}

func (s *session) planExports(ctx context.Context, from *chart.Source) ([]appset.Export, error) {
	if s.usesProject() {
		p, err := s.loadProject(ctx, project.Options{SkipSources: true, Progress: s.ui.Notice}, false)
		if err != nil {
			return nil, err
		}
		return p.PlanExport(ctx)
	}
	if from.Progress = s.ui.Notice; from.Ref != "" {
		from.Fetch.Username, from.Fetch.Password, from.Fetch.InsecureSkipTLSVerify = s.either.username, s.either.password, s.either.insecure
	} else if from.Repo != "" {
		return nil, errors.New("--repo needs --chart")
	}
	target, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	x, err := target.PlanExport(ctx, from, app.PlanOptions{})
	return []appset.Export{{Export: x, Context: cmp.Or(s.contextName, s.config.Host)}}, err
}

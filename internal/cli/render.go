package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project"
	"github.com/deployer/deployer/pkg/resources"
)

// defaultRelease is the name that helm template gives a release.
const defaultRelease = "release-name"

// formatImages is the value of --output that lists container images.
const formatImages = "images"

func (s *session) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the manifests that a deploy would use",
		Example: s.examples(
			"render -a web --chart ./chart --values production.yaml",
			"render -e production --offline -o images",
			"render --offline --chart ./chart --diff-mask=false"),
	}
	var offline bool
	var planning planFlags
	s.addAppFlags(cmd)
	from := addSourceFlags(cmd)
	s.addSelectionFlags(cmd)
	cmd.Flags().BoolVar(&offline, "offline", false, "Use no cluster, and render as for a new app")
	from.addChartFlags(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&from.chart.KubeVersion, "kube-version", "", "Tell the chart that Kubernetes has this `version`")
		flags.StringSliceVar(&from.chart.APIVersions, "api-versions", nil, "Tell the chart that the cluster also serves this `GROUP/VERSION` (repeatable)")
	})
	releaseNameFlag(&planning, cmd.Flags())
	hooksFlag(&planning, cmd.Flags())
	addMaskFlag(cmd.Flags(), &planning.options.ShowSecrets, "diff-", true)
	s.addOutputFlag(cmd, formatImages)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if s.usesProject() {
			return s.renderProject(ctx, from, planning.options, offline)
		}
		input, err := s.input(from)
		if err != nil {
			return err
		}
		if isEmpty(input) {
			return errNoInput
		}
		s.app.name = cmp.Or(s.app.name, defaultRelease)
		objects, err := s.render(ctx, input, planning.options, offline)
		if err != nil {
			return err
		}
		if s.format == formatImages {
			s.ui.Images(objects)
			return nil
		}
		return s.ui.Manifests(objects)
	})
	return cmd
}

func (s *session) render(ctx context.Context, input app.Input, options app.PlanOptions, offline bool) ([]*resources.Object, error) {
	if offline {
		if s.flags.Changed("reuse-values") || s.flags.Changed("reset-then-reuse-values") {
			return nil, errors.New("the last deploy's values are in the cluster, so --offline cannot reuse them")
		}
		return app.RenderOffline(ctx, app.Ref{Name: s.app.name, Namespace: s.offlineNamespace()}, input, options, s.ui.Warn)
	}
	target, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return target.Render(ctx, input, options)
}

// offlineNamespace is that of -n, or else the kubeconfig's if there is one.
func (s *session) offlineNamespace() string {
	namespace := s.overrides.Context.Namespace
	if loader, err := s.kubeconfigLoader(); err == nil && namespace == "" {
		namespace, _, _ = loader.Namespace()
	}
	return namespace
}

// renderProject is render -e.
func (s *session) renderProject(ctx context.Context, from *sourceFlags, options app.PlanOptions, offline bool) error {
	load := s.projectSources()
	load.KubeVersion, load.APIVersions = from.chart.KubeVersion, from.chart.APIVersions
	load.AllowTodo = true
	p, err := s.loadProject(ctx, load, offline)
	if err != nil {
		return err
	}
	rendered, err := p.Render(ctx, options)
	if err != nil {
		return err
	}
	if s.format == formatImages {
		s.ui.Images(slices.Concat(lists.Map(rendered, func(r project.Rendered) []*resources.Object { return r.Objects })...))
		return nil
	}
	return s.ui.ProjectManifests(rendered)
}

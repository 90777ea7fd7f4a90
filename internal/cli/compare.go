package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cache"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "compare FROM TO",
		Short:       "Show what a promotion from one environment to another would carry; needs no cluster",
		Example:     s.examples("compare staging production", "compare staging production -a web -o json"),
		Annotations: fullOutput(),
	}
	exitCode := cmd.Flags().Bool("exit-code", false, "Exit with 2 if the environments differ")
	options := project.Options{}
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "Tell the charts that Kubernetes has this `version`")
	cmd.Flags().StringSliceVar(&options.APIVersions, "api-versions", nil, "Tell the charts that the clusters also serve this `GROUP/VERSION` (repeatable)")
	s.addAllEnvironmentsFlags(cmd)
	cmd.ValidArgsFunction = s.completeFromProject(func(names project.Names) []string { return names.Environments }, nil)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.run(func(ctx context.Context) error {
			if len(args) != 2 {
				return errors.New("Expected two environments, as in 'compare staging production'")
			}
			differences, err := s.compare(ctx, args, options)
			if err == nil {
				err = s.ui.Comparison(args[0], args[1], differences)
			}
			if err == nil && *exitCode && len(differences) > 0 {
				return exitStatus{code: 2}
			}
			return err
		})(cmd, nil)
	}
	return cmd
}

func (s *session) compare(ctx context.Context, environments []string, options project.Options) (_ []appset.Difference, err error) {
	cache.StopWriting()
	options.Vars, options.Warn, options.Progress = s.project.vars, s.ui.Warn, s.ui.Notice
	sets, found := make([]*appset.Set, len(environments)), map[string]bool{}
	for i, name := range environments {
		options.Environment = name
		if sets[i], err = project.LoadContext(ctx, s.project.file(), options); err != nil {
			return nil, err
		}
		// The sets are narrowed here, since an app of -a may be in only one of them.
		sets[i].Narrowed = len(s.project.apps) > 0
		for _, c := range sets[i].Clusters {
			c.Apps = slices.DeleteFunc(c.Apps, func(ref app.Ref) bool {
				id := ref.StateNamespace + "/" + ref.Name
				found[ref.Name], found[id] = true, true
				return !slices.Contains(s.project.apps, ref.Name) && !slices.Contains(s.project.apps, id)
			})
		}
	}
	for _, name := range s.project.apps {
		if !found[name] {
			return nil, fmt.Errorf("Neither environment has the app %q", name)
		}
	}
	return appset.Compare(ctx, sets[0], sets[1])
}

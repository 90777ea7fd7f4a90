package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/project"
)

func (s *session) valuesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "values",
		Short:       "Print the values that a project gives an app's chart",
		Example:     s.examples("values -e production -a db", "values -e production -a db --explain", "values -e preview --var branch=main -a db -o json"),
		Annotations: labels.Set{wholeProject: "true"},
	}
	var showSecrets bool
	explain := cmd.Flags().Bool("explain", false, "Give each value with its file and line")
	cmd.Flags().StringSliceVarP(&s.project.apps, "app", "a", nil, "The app's `name`")
	complete(cmd, "app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, nil))
	s.addProjectFlags(cmd)
	addMaskFlag(cmd.Flags(), &showSecrets, "diff-", true)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		values, err := s.projectValues(ctx, showSecrets)
		if err != nil {
			return err
		}
		if *explain {
			return s.ui.ExplainedValues(values.Explain())
		}
		if values.Masked {
			s.ui.Warn(valuesAreMasked)
		}
		return s.ui.Values(values.Values)
	})
	return cmd
}

var errOneApp = errors.New("With -e, this command works on one app; name it with -a NAME or -a NAMESPACE/NAME")

const valuesAreMasked = "secret values are masked, so this cannot be used as a values file; --diff-mask=false shows them"

// projectValues returns the values of the app of -a, if they are the same on all chosen clusters.
func (s *session) projectValues(ctx context.Context, showSecrets bool) (*project.AppValues, error) {
	options, err := s.projectOptions(project.Options{}, true)
	if err != nil {
		return nil, err
	} else if len(options.Apps) != 1 {
		return nil, errOneApp
	}
	all, err := project.Values(ctx, s.project.file(), options, showSecrets)
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, fmt.Errorf("The app %s has no chart on the chosen clusters, so it has no values", options.Apps[0])
	case slices.ContainsFunc(all, func(v project.AppValues) bool { return v.App != all[0].App }):
		return nil, errOneApp
	case slices.ContainsFunc(all, func(v project.AppValues) bool { return !reflect.DeepEqual(v.Values, all[0].Values) }):
		contexts := lists.Map(all, func(v project.AppValues) string { return v.Context })
		return nil, errors.New("The app's values differ between " + strings.Join(contexts, ", ") + "; choose one with --context")
	}
	return &all[0], nil
}

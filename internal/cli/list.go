package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	conn "github.com/deployer/deployer/pkg/connection"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/pkg/app"
)

func (s *session) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "l"},
		Short:   "List apps",
		Example: s.examples("list -n shop", "list -A --filter-labels team=web", "list -e production"),
	}
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "List the apps of every namespace")
	ageText := cmd.Flags().String("filter-age", "", "Only apps of this `age`: 5m- is younger, 500h+ older")
	selectors := cmd.Flags().StringSlice("filter-labels", nil, "Only apps whose record has the label `KEY=VALUE` (repeatable)")
	s.addOutputFlag(cmd)
	s.addProjectFlags(cmd)
	s.addSelectionFlags(cmd)
	cmd.Flags().StringSliceVarP(&s.project.apps, "app", "a", nil, "With -e, list only the app of this `name`")

	cmd.RunE = s.run(func(ctx context.Context) error {
		if s.usesProject() || s.flags.Changed("app") {
			return s.listProject(ctx)
		}
		age, err := filter.ParseAge(*ageText)
		if err != nil {
			return err
		}
		selector, err := labels.Parse(strings.Join(*selectors, ","))
		if err != nil {
			return fmt.Errorf("--filter-labels: %w", err)
		}
		if err := s.connect(ctx); err != nil {
			return err
		}
		namespace := s.namespace
		if *all {
			namespace = ""
		}
		apps, err := app.List(ctx, (*conn.Connection)(s.client), namespace, selector.String(), s.ui.Warn)
		if err != nil {
			return err
		}
		apps = slices.DeleteFunc(apps, func(a app.Info) bool { return !age.Matches(a.Created, time.Now()) })
		infos := make([]*app.Info, len(apps))
		for i := range apps {
			infos[i] = &apps[i]
		}
		s.readCharts(ctx, infos)
		return s.ui.Apps(namespace, apps)
	})
	return cmd
}

// readCharts only warns of a failure, since the list is of use without them.
func (s *session) readCharts(ctx context.Context, apps []*app.Info) {
	if s.ui.ShowsCharts() {
		if err := app.ReadCharts(ctx, (*conn.Connection)(s.client), apps); err != nil {
			s.warn(err)
		}
	}
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp/filter"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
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
		apps, err := app.List(ctx, s.conn(), namespace, selector.String(), s.ui.Warn)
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
		if err := app.ReadCharts(ctx, s.conn(), apps); err != nil {
			s.warn(err)
		}
	}
}

// listInstances lists those of an environment that has them, unless the flags ask about the apps of one.
func (s *session) listInstances(ctx context.Context) (listed bool, _ error) {
	if f := s.project; len(f.vars)+len(f.apps)+len(f.labels)+len(f.skipApps) > 0 {
		return false, nil
	}
	options, err := s.projectOptions(project.Options{}, false)
	if err != nil {
		return false, err
	}
	instances, has, err := project.Instances(ctx, s.project.file(), options)
	if !has || err != nil {
		return false, err
	}
	return true, s.ui.Instances(options.Environment, instances)
}

// listProject is list -e.
func (s *session) listProject(ctx context.Context) error {
	if err := s.refuseFlags([]string{"filter-age", "filter-labels"}, "a project; narrow it with -a and --context"); err != nil {
		return err
	}
	if listed, err := s.listInstances(ctx); listed || err != nil {
		return err
	}
	p, err := s.loadProject(ctx, project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	if err := p.CheckApps(ctx); err != nil {
		return err
	}
	apps, err := p.Apps(ctx)
	if err != nil {
		return err
	}
	listed := make([]ui.ListedApp, len(apps))
	err = cluster.Each(apps, func(i int, a *appset.AppPlan) error {
		target, err := app.On(s.on(a).conn(), a.App, s.ui.Warn)
		if listed[i].AppPlan = a; err == nil {
			listed[i].Info, err = target.Info(ctx)
		}
		if err != nil && !errors.Is(err, app.ErrNotFound) {
			return fmt.Errorf("app %s on %s: %w", a.App.Name, a.Context, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	deployed := map[*session][]*app.Info{}
	for i, a := range listed {
		if a.Info.Name != "" {
			deployed[s.on(a.AppPlan)] = append(deployed[s.on(a.AppPlan)], &listed[i].Info)
		}
	}
	for on, infos := range deployed {
		on.readCharts(ctx, infos)
	}
	return s.ui.ProjectApps(p, listed)
}

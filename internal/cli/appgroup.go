package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/resources"
)

// addGroupFlags returns the group's name. Its apps share the session's --app-namespace.
func (s *session) addGroupFlags(cmd *cobra.Command) *string {
	s.addStateNamespaceFlag(cmd)
	return cmd.Flags().StringP("group", "g", "", "The group's `name`")
}

func (s *session) appGroupCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "app-group",
		Aliases: []string{"ag", "appgroup"},
		Short:   "Work with a folder of apps",
	}, s.appGroupDeployCommand(), s.appGroupDeleteCommand())
}

func (s *session) appGroupDeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deploy",
		Aliases: []string{"d", "dep"},
		Short:   "Deploy each subfolder as the app GROUP-SUBFOLDER, and delete the group's other apps",
		Example: s.examples("app-group deploy -g shop -d apps/"),
	}
	group := s.addGroupFlags(cmd)
	folder := cmd.Flags().StringP("directory", "d", "", "The `folder` that holds a subfolder for each app")
	deploy := s.addDeployFlags(cmd)
	remove := &change{
		plan: s.addPlanFlags(cmd, stepFlags("delete-", true)), view: deploy.view, apply: addApplyFlags(cmd.Flags(), "delete-"), deletes: true,
	}

	cmd.RunE = s.run(func(ctx context.Context) error {
		folders, err := appFolders(*group, *folder)
		if err != nil {
			return err
		}
		if len(folders) == 0 && !deploy.plan.options.AllowEmpty {
			return fmt.Errorf("%s has no subfolders, so every app of the group would be deleted\n"+
				"Pass --dangerous-allow-empty-list-of-resources if that is what you want.", *folder)
		}
		existing, err := s.groupApps(ctx, *group)
		if err != nil {
			return err
		}
		deploy.plan.kapp.RecordLabels = labels.Merge(deploy.plan.kapp.RecordLabels, labels.Set{names.AppGroupLabel: *group})
		// --patch never deletes.
		stale := slices.DeleteFunc(slices.Clone(existing), func(name string) bool { return folders[name] != "" || deploy.plan.kapp.Patch })
		remove.plan.options.NoHooks = deploy.plan.options.NoHooks
		remove.plan.options.AllowDataLoss, remove.plan.kapp.Filter = deploy.plan.options.AllowDataLoss, deploy.plan.kapp.Filter
		remove.plan.options.MaxDeletes, remove.plan.kapp.DiffFilter = deploy.plan.options.MaxDeletes, deploy.plan.kapp.DiffFilter
		remove.plan.options.AsPrune = true
		g, err := s.newGroup(folders, stale, deploy, remove)
		if err == nil && !s.plan.Lenient {
			err = g.FollowRenames(ctx, len(stale) < len(existing))
		}
		for i := 0; err == nil && i < len(g.Apps); i++ {
			a := g.Apps[i]
			makePlan := func(target *app.App, ctx context.Context, options app.PlanOptions) (*app.Plan, error) {
				return g.Plan(ctx, a, target, options)
			}
			if s.app.name = a.App.Name; a.Left {
				err = s.deleteGroupApp(ctx, remove, makePlan)
				continue
			}
			s.ui.Notice(fmt.Sprintf("--- deploying app '%s' (namespace: %s) from %s", a.App.Name, a.App.StateNamespace, folders[a.App.Name]))
			err = s.change(ctx, deploy, s.oneApp(makePlan))
		}
		deploy.changed = deploy.changed || remove.changed
		if err = deploy.exit(err); err != nil {
			return err
		}
		return remove.exit(nil)
	})
	return cmd
}

func (s *session) appGroupDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete",
		Short:   "Delete every app of a group",
		Example: s.examples("app-group delete -g shop"),
	}
	group := s.addGroupFlags(cmd)
	c := s.addDeleteFlags(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		apps, err := s.groupApps(ctx, *group)
		if err != nil {
			return err
		}
		for _, s.app.name = range apps {
			if err := s.deleteGroupApp(ctx, c, (*app.App).PlanDelete); err != nil {
				return err
			}
		}
		return c.exit(nil)
	})
	return cmd
}

// appFolders maps app names to their folders. It skips hidden folders, such as .git.
func appFolders(group, folder string) (map[string]string, error) {
	if folder == "" {
		return nil, errors.New("Expected a folder of apps; pass it with -d")
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	folders := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		// Stat follows links. A broken link is an error, because skipping it would delete its app.
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders[group+"-"+entry.Name()] = path
		}
	}
	return folders, nil
}

func (s *session) groupApps(ctx context.Context, group string) ([]string, error) {
	if group == "" {
		return nil, errors.New("Expected group name to be non-empty; pass it with -g")
	}
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{names.AppGroupLabel: group})
	if err != nil {
		return nil, fmt.Errorf("--group: %w", err)
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s.appNames(ctx, s.stateNamespace(), selector)
}

func (s *session) newGroup(folders map[string]string, stale []string, deploy, remove *change) (*appset.Group, error) {
	var apps []*appset.App
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		input := func([]*resources.Object) app.Input { return app.Input{Paths: []string{folders[name]}} }
		apps = append(apps, &appset.App{Ref: s.ref(name), Input: input})
	}
	deployOptions, deployErr := s.planOptions(deploy.plan)
	removeOptions, removeErr := s.planOptions(remove.plan)
	return appset.NewGroup(s.conn(), apps, lists.Map(stale, s.ref), deployOptions, removeOptions), cmp.Or(deployErr, removeErr)
}

func (s *session) deleteGroupApp(ctx context.Context, c *change, makePlan appPlanner) error {
	s.ui.Notice(fmt.Sprintf("--- deleting app '%s' (namespace: %s)", s.app.name, s.stateNamespace()))
	return s.deleteApp(ctx, c, makePlan)
}

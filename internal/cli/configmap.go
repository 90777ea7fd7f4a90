package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/resources"
)

func (s *session) configMapCommand() *cobra.Command {
	list := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls", "l"},
		Short:   "List the keys of an app's ConfigMaps",
		Example: s.examples("config-map list -a web --values"),
	}
	s.addAppFlags(list)
	values := list.Flags().Bool("values", false, "Show the values too")
	mask := list.Flags().Bool("diff-mask", true, "Hide decrypted and random values")
	s.addOutputFlag(list)

	list.RunE = s.run(func(ctx context.Context) error {
		members, err := s.members(ctx, s.newPlanFlags(), *values)
		if err != nil {
			return err
		}
		objects := objectsOf(members)
		for i := 0; *values && *mask && i < len(members); i++ {
			objects[i] = members[i].Redacted()
		}
		return s.ui.ConfigItems("Config maps in app '"+s.app.name+"'", configItems(objects, *values), *values)
	})
	return parent(&cobra.Command{
		Use:     "config-map",
		Aliases: []string{"cm", "cfg", "config-maps", "configmap", "configmaps"},
		Short:   "Look at an app's ConfigMaps",
	}, list)
}

func configItems(objects []*resources.Object, values bool) []ui.ConfigItem {
	var items []ui.ConfigItem
	for _, o := range objects {
		if manifest.Kind(o) != manifest.ConfigMap {
			continue
		}
		data := manifest.Map(o.Object, "data")
		for _, key := range slices.Sorted(maps.Keys(data)) {
			item := ui.ConfigItem{Namespace: o.GetNamespace(), Name: o.GetName(), Key: key}
			if values {
				item.Value = new(manifest.String(data, key))
			}
			items = append(items, item)
		}
	}
	return items
}

package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

func (s *session) inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i", "is", "insp"},
		Short:   "List an app's objects",
		Example: s.examples("inspect -a web --tree", "inspect -a web --owners --filter-kind Deployment", "inspect -a web --raw"),
	}
	var raw rawFlags
	s.addAppFlags(cmd)
	planning := s.addPlanFlags(cmd, filterFlags, searchFlags)
	s.addRawFlags(cmd, &raw)
	cmd.Flags().BoolVar(&raw.managedFields, "managed-fields", false, "Keep managedFields under --raw")
	status := cmd.Flags().Bool("status", false, "Show each object's status")
	owners := cmd.Flags().Bool("owners", false, "Show who manages which field")
	tree := cmd.Flags().BoolP("tree", "t", false, "Show what controllers made below each object")
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		members, err := s.members(ctx, planning, raw.showSecrets)
		if err != nil {
			return err
		}
		title := "Resources in app '" + s.app.name + "'"
		switch {
		case raw.enabled:
			return s.printRaw(objectsOf(members), raw)
		case *owners:
			return s.ui.Owners("Fields in app '"+s.app.name+"'", objectsOf(members))
		case *status:
			return s.ui.Statuses(title, objectsOf(members))
		case *tree:
			return s.printTree(ctx, title, members)
		}
		return s.ui.Objects(title, lists.Map(members, func(m app.Member) ui.Row { return ui.Row{Member: m} }))
	})
	return cmd
}

func objectsOf(members []app.Member) []*resources.Object {
	return lists.Map(members, func(m app.Member) *resources.Object { return m.Object })
}

// printTree prints the app's objects by owner reference, including dependents that lack the app's label.
func (s *session) printTree(ctx context.Context, title string, members []app.Member) error {
	objects := objectsOf(members)
	descendants, err := inspect.Descendants(ctx, s.client, objects)
	if err != nil {
		return err
	}
	byKey := map[resources.Key]app.Member{}
	for _, member := range members {
		byKey[member.Key()] = member
	}
	var rows []ui.Row
	for _, node := range inspect.Tree(slices.Concat(objects, descendants)) {
		member, found := byKey[node.Object.Key()]
		if !found {
			member = app.Member{Object: node.Object, State: s.stateOf(node.Object)}
		}
		rows = append(rows, ui.Row{Member: member, Depth: node.Depth})
	}
	return s.ui.Objects(title, rows)
}

type rawFlags struct{ enabled, showSecrets, managedFields bool }

func (s *session) addRawFlags(cmd *cobra.Command, f *rawFlags) {
	cmd.Flags().BoolVar(&f.enabled, "raw", false, "Print the objects as YAML")
	addMaskFlag(cmd.Flags(), &f.showSecrets, "diff-", s.maskAll)
}

// printRaw prints objects as YAML. It removes kapp's history annotations and, unless asked to keep them, managedFields
// from the objects in place.
func (s *session) printRaw(objects []*resources.Object, f rawFlags) error {
	for _, o := range objects {
		maps.DeleteFunc(manifest.Map(o.Object, "metadata", "annotations"), func(key string, _ any) bool {
			return strings.HasPrefix(key, names.Original)
		})
		if !f.managedFields {
			o.SetManagedFields(nil)
		}
	}
	return s.ui.Manifests(objects)
}

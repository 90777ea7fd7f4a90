package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

func (s *session) toolsCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "tools",
		Aliases: []string{"t"},
		Short:   "Tools that need no app",
	}, s.toolsInspectCommand(), s.toolsDiffCommand(), s.listLabelsCommand())
}

func (s *session) toolsInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect",
		Aliases: []string{"i"},
		Short:   "List the objects in files, without a cluster",
		Example: s.examples("tools inspect -f manifests/"),
	}
	var paths []string
	var planning planFlags
	var raw rawFlags
	sorted := addFileFlags(cmd.Flags(), &paths)
	filterFlags(&planning, cmd.Flags())
	s.addRawFlags(cmd, &raw)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if len(paths) == 0 {
			return errNoFiles
		}
		selected, err := planning.kapp.Filter.Compile()
		if err != nil {
			return err
		}
		all, err := s.loadFiles(ctx, paths)
		if err != nil {
			return err
		}
		objects := slices.DeleteFunc(slices.Clone(all), func(o *resources.Object) bool { return !selected.Matches(o, time.Now()) })
		if raw.enabled {
			return s.printRawFiles(objects, all, raw)
		}
		if s.format == formatJSON {
			return s.printFile("", objects, *sorted)
		}
		for len(objects) > 0 {
			file := objects[0].Source.File
			end := slices.IndexFunc(objects, func(o *resources.Object) bool { return o.Source.File != file })
			if end < 0 {
				end = len(objects)
			}
			if err := s.printFile(file, objects[:end], *sorted); err != nil {
				return err
			}
			objects = objects[end:]
		}
		return nil
	})
	return cmd
}

func (s *session) printFile(file string, objects []*resources.Object, sorted bool) error {
	if sorted {
		slices.SortStableFunc(objects, manifest.Compare)
	}
	rows := lists.Map(objects, func(o *resources.Object) ui.Row { return ui.Row{Member: app.Member{Object: o}} })
	return s.ui.Objects("Resources in file '"+file+"'", rows)
}

func (s *session) toolsDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff",
		Short:   "Compare two sets of files, without a cluster",
		Example: s.examples("tools diff -f new/ --file2 old/ -c"),
	}
	var paths, oldPaths []string
	planning := s.newPlanFlags()
	addFileFlags(cmd.Flags(), &paths)
	addOldFilesFlag(cmd, &oldPaths)
	view := addViewFlags(cmd, "", false, s.maskAll)
	cmd.Flags().StringVar(&planning.kapp.DiffFilter, "filter", "", "Only changes that match this `JSON` filter")
	cmd.Flags().Bool("against-last-applied", true, noEffect)
	s.addOutputFlag(cmd, formatMarkdown)

	cmd.RunE = s.run(func(ctx context.Context) error {
		if len(paths)+len(oldPaths) == 0 {
			return errNoFiles
		}
		plan, err := s.compareFiles(ctx, oldPaths, paths, planning, view)
		if err != nil {
			return err
		}
		if err := s.showDiff(plan, view); err != nil {
			return err
		}
		return view.exit(hasSteps(plan))
	})
	return cmd
}

// printRawFiles prints objects as YAML. The mask rules come from all, since a filter may have dropped the Config from objects.
func (s *session) printRawFiles(objects, all []*resources.Object, f rawFlags) error {
	if !f.showSecrets {
		masker, err := s.fileMasker(all)
		if err != nil {
			return err
		}
		for i, o := range objects {
			objects[i] = masker.Object(o)
		}
	}
	return s.printRaw(objects, f)
}

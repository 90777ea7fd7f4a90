package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/scaffold"
	"github.com/deployer/deployer/internal/ui"
)

func (s *session) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first deployer.yaml from a cluster or a helmfile",
		Long: "Write a first deployer.yaml from the apps and Helm releases of a cluster, or from a helmfile.\n\n" +
			"It overwrites nothing, leaves secret values out, and marks what it cannot know.\n\n" +
			"Given a helmfile, it runs helmfile several times, and so the helmfile's own prepare and cleanup hooks and exec calls. " +
			"It then checks the project against helmfile: an app that differs gets a todo, and cannot be deployed until that is removed.",
		Example: s.examples("init --context prod -e production", "init --from-helmfile helmfile.yaml.gotmpl", "helmfile -e prod build | %s init --from-helmfile - -e prod"),
	}
	helmfile := cmd.Flags().String("from-helmfile", "", "Convert this helmfile, or what 'helmfile build' printed to this `file` or to stdin for -")
	environments := cmd.Flags().StringSliceP("env", "e", nil, "The `name` of the environment (default: the context's); of a helmfile, those to convert (default: all)")
	cmd.Flags().Var(&single{value: &s.project.path}, "project", "The `file` to write (default "+defaultProjectFile+")")

	cmd.RunE = s.run(func(ctx context.Context) error {
		runs := s.flags.Changed("from-helmfile") && *helmfile != "-" && !scaffold.IsBuiltHelmfile(*helmfile)
		if len(*environments) > 1 && !runs {
			return fmt.Errorf("--env was given %d times; only a helmfile itself is converted for several environments", len(*environments))
		}
		path, err := filepath.Abs(s.project.file())
		if err = cmp.Or(err, scaffold.CheckFree(s.project.file())); err != nil {
			return err
		}
		settings := scaffold.Settings{Path: s.project.file(), Name: scaffold.Label(filepath.Base(filepath.Dir(path)), "platform")}
		settings.Context, settings.Namespaces = s.contexts()
		settings.Namespace = s.overrides.Context.Namespace
		var draft *scaffold.Draft
		if runs {
			s.ui.Notice("Running helmfile, which runs the helmfile's own prepare and cleanup hooks and exec calls.")
			draft, err = scaffold.FromHelmfile(ctx, *helmfile, slices.Compact(slices.Sorted(slices.Values(*environments))), settings, s.ui.Warn)
		} else {
			settings.Environment = strings.Join(*environments, "")
			draft, err = s.draftProject(ctx, *helmfile, settings)
		}
		if err != nil {
			return err
		}
		written, err := draft.Write()
		if err != nil {
			return err
		}
		if len(draft.Marks) > 0 {
			s.ui.Notice("Left for you, and marked TODO in the files:\n- " + strings.Join(draft.Marks, "\n- "))
		}
		if len(draft.Blocked) > 0 {
			s.ui.Notice("These apps cannot be deployed until you have dealt with their todo, and removed it:\n- " + strings.Join(draft.Blocked, "\n- "))
		}
		s.summary = []string{fmt.Sprintf("wrote %s, with %s", strings.Join(written, ", "), ui.Count(draft.Apps, "app"))}
		return nil
	})
	return cmd
}

// contexts returns that of --context, or else the kubeconfig's if there is one, and the namespaces of all.
func (s *session) contexts() (current string, namespaces map[string]string) {
	raw, _ := s.rawKubeconfig()
	namespaces = map[string]string{}
	for name, context := range raw.Contexts {
		namespaces[name] = context.Namespace
	}
	return cmp.Or(s.contextName, raw.CurrentContext), namespaces
}

func (s *session) draftProject(ctx context.Context, helmfile string, settings scaffold.Settings) (*scaffold.Draft, error) {
	switch {
	case !s.flags.Changed("from-helmfile"):
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		return scaffold.FromCluster(ctx, s.client, s.overrides.Context.Namespace, settings, s.warn)
	case helmfile == "-":
		return scaffold.FromBuiltHelmfile("stdin", s.stdin, settings)
	}
	file, err := os.Open(helmfile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return scaffold.FromBuiltHelmfile(helmfile, file, settings)
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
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
			"It overwrites nothing, leaves secret values out, and marks what it cannot know.",
		Example: s.examples("init --context prod -e production", "init -n shop", "helmfile -e prod build | %s init --from-helmfile - -e prod"),
	}
	helmfile := cmd.Flags().String("from-helmfile", "", "Convert what 'helmfile build' printed to this `file`, or to stdin for -")
	cmd.Flags().VarP(&single{value: &s.project.environment}, "env", "e", "The `name` of the environment (default: the context's, or the helmfile's)")
	cmd.Flags().Var(&single{value: &s.project.path}, "project", "The `file` to write (default "+defaultProjectFile+")")

	cmd.RunE = s.run(func(ctx context.Context) error {
		path, err := filepath.Abs(s.project.file())
		if err = cmp.Or(err, scaffold.CheckFree(s.project.file())); err != nil {
			return err
		}
		draft, err := s.draftProject(ctx, *helmfile, scaffold.Settings{
			Path: s.project.file(), Name: scaffold.Label(filepath.Base(filepath.Dir(path)), "platform"),
			Environment: s.project.environment, Context: s.currentContext(),
		})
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
		s.summary = []string{fmt.Sprintf("wrote %s, with %s", strings.Join(written, ", "), ui.Count(draft.Apps, "app"))}
		return nil
	})
	return cmd
}

// currentContext is that of --context, or else the kubeconfig's if there is one.
func (s *session) currentContext() string {
	loader, err := s.kubeconfigLoader()
	if err != nil {
		return ""
	}
	raw, _ := loader.RawConfig()
	return cmp.Or(s.contextName, raw.CurrentContext)
}

func (s *session) draftProject(ctx context.Context, helmfile string, settings scaffold.Settings) (*scaffold.Draft, error) {
	switch {
	case !s.flags.Changed("from-helmfile"):
		if err := s.connect(ctx); err != nil {
			return nil, err
		}
		return scaffold.FromCluster(ctx, s.client, s.overrides.Context.Namespace, settings, s.warn)
	case helmfile == "-":
		return scaffold.FromHelmfile("stdin", s.stdin, settings)
	}
	file, err := os.Open(helmfile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return scaffold.FromHelmfile(helmfile, file, settings)
}

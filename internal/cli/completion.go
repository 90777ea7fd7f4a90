package cli

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/resources"
)

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 3 * time.Second

func (s *session) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish|powershell",
		Short:     "Print a shell's completion script",
		Example:   s.examples("source <(%s completion bash)", "completion fish | source"),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return root.GenPowerShellCompletionWithDesc(out)
		},
	}
}

func complete(cmd *cobra.Command, flag string, candidates cobra.CompletionFunc) {
	// This fails only for a flag that does not exist, which any run would show.
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, candidates))
}

// completeFromCluster completes a flag from the cluster. It offers no candidates if the request fails.
func (s *session) completeFromCluster(list func(context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		// The shell would treat any output as candidates.
		s.ui = ui.New(io.Discard, io.Discard, s.style)
		var candidates []string
		if s.flags = cmd.Flags(); s.enterEnvironment(ctx, cmd) == nil && (s.client != nil || s.loadConfig() == nil) {
			candidates, _ = list(ctx)
		}
		return candidates, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func (s *session) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	raw, _ := s.rawKubeconfig()
	return slices.Sorted(maps.Keys(raw.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func (s *session) namespaceNames(ctx context.Context) ([]string, error) {
	list, err := s.client.List(ctx, cluster.Query{Kind: cluster.Namespaces, MetadataOnly: true})
	return lists.Map(list.Items, (*resources.Object).GetName), err
}

// completeApps completes with the apps of a namespace, or of -n while that is empty.
func (s *session) completeApps(namespace *string) cobra.CompletionFunc {
	return s.completeFromCluster(func(ctx context.Context) ([]string, error) {
		return s.appNames(ctx, cmp.Or(*namespace, s.namespace), labels.Everything())
	})
}

func (s *session) appNames(ctx context.Context, namespace string, selector labels.Selector) ([]string, error) {
	apps, err := app.List(ctx, s.conn(), namespace, selector.String(), s.ui.Warn)
	return lists.Map(apps, func(a app.Info) string { return a.Name }), err
}

func (s *session) revisionNumbers(ctx context.Context) ([]string, error) {
	target, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := target.History(ctx)
	var candidates []string
	for _, r := range slices.Backward(revisions) {
		candidates = append(candidates, cobra.CompletionWithDesc(strconv.Itoa(r.Number), r.Time.UTC().Format(time.RFC3339)))
	}
	return candidates, err
}

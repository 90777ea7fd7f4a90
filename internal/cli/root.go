// Package cli holds the commands. Flags become options here.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/deployer/deployer/internal/ui"
)

// silenceClientGo turns off client-go's log, which repeats what it also returns as errors.
var silenceClientGo = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// Run runs a command line, which starts with the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	silenceClientGo()
	program, args := programName(args[0]), args[1:]
	if program == pluginCompleter {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	s := &session{persona: personaOf(program), stdin: stdin}
	s.ui = ui.New(stdout, stderr, s.style)
	showHelmWarnings(s.ui)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.ui.OnClosedPipe(func() { stop(errClosedPipe) })
	root := s.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return s.finish(ctx, root.ExecuteContext(ctx))
}

// Commands returns the command tree, for generating the reference.
func Commands() *cobra.Command { return (&session{persona: asDeployer}).rootCommand() }

func (s *session) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   s.name,
		Short: "Deploy Kubernetes manifests as one app",
		Long: "Deploy Kubernetes manifests as one app: see what will change, apply it in order,\n" +
			"wait until it works, and prune what left the input.",
		Example:       s.examples("diff -a web -f manifests/", "deploy -a web -f manifests/", "rollback -a web"),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: s.command},
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if showVersion {
				return s.run(s.printVersion)(cmd, args)
			}
			return cmd.Help()
		},
	}
	root.Flags().BoolVarP(&showVersion, "version", "v", false, "Print the version")
	s.addGlobalFlags(root)
	s.addHelp(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if s.explain {
			err = withHelmHint(cmd, err)
		}
		return fmt.Errorf("%w\nSee '%s --help'.", err, cmd.CommandPath())
	})
	root.SetGlobalNormalizationFunc(fromHelmName)

	addGroup(root, "Change an app:",
		s.deployCommand(), s.rollbackCommand(), s.restartCommand(), s.testCommand(), s.renameCommand(), s.deleteCommand(), s.importCommand(), s.exportCommand(), s.appGroupCommand())
	addGroup(root, "Look at apps:",
		s.diffCommand(), s.renderCommand(), s.valuesCommand(), s.statusCommand(), s.listCommand(), s.inspectCommand(), s.logsCommand(), s.historyCommand(), s.getCommand(),
		s.labelCommand(), s.appChangeCommand(), s.configMapCommand(), s.serviceAccountCommand())
	addGroup(root, "Manage a project's versions:", s.lockCommand(), s.outdatedCommand(), s.compareCommand())
	root.AddCommand(s.initCommand(), s.toolsCommand(), s.deployConfigCommand(), s.versionCommand())
	if s.needsSubcommand {
		requireSubcommands(root)
	}
	// cobra's own completion command would print its help for an unknown shell, instead of failing.
	root.AddCommand(s.completionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent makes a command that only holds others.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(children...)
	return cmd
}

// examples puts the program's name before each command line, or at its "%s".
func (s *session) examples(lines ...string) string {
	for i, line := range lines {
		if !strings.Contains(line, "%s") {
			line = "%s " + line
		}
		lines[i] = "  " + strings.ReplaceAll(line, "%s", s.command)
	}
	return strings.Join(lines, "\n")
}

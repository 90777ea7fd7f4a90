package cli

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

// buildVersion returns the release's version, or else the one that the go command recorded from the module or from git.
func buildVersion() string {
	text := version
	if info, ok := debug.ReadBuildInfo(); ok && text == "" {
		text = info.Main.Version
	}
	if text == "" || text == "(devel)" {
		return "devel"
	}
	return strings.TrimPrefix(text, "v")
}

func (s *session) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: s.examples("version"), RunE: s.run(s.printVersion)}
	s.addOutputFlag(cmd)
	return cmd
}

func (s *session) printVersion(context.Context) error {
	text := buildVersion()
	if s.versionPrefix != "" {
		// A semantic version has one "+" at most.
		text = s.versionPrefix + strings.ReplaceAll(text, "+", ".")
	}
	return s.ui.Value("version", text, s.name+" version "+text+"\n")
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/ui"
)

// session is one run of the program: its global flags, its output and its connection.
type session struct {
	persona
	connection
	ui *ui.UI
	// stdin is nil once it is used for manifests or chart values.
	stdin io.Reader
	// flags are those of the command that runs.
	flags *pflag.FlagSet
	// likeHelm means that the command works on a chart or a release of Helm's.
	likeHelm bool

	yes, debug           bool
	ssa, forceTTY        *bool
	output               ui.Options
	format               string
	profile, profilePath string
	secrets              secrets
	hookLogs             hookLogs
	planKeys             planKeys
	project              projectFlags
	app                  appFlags
	// releaseName is the release that import takes for the app, if that has another name.
	releaseName string

	// summary says what a command that changes something has done.
	summary []string
}

// The values of --output. The empty one is text.
const (
	formatJSON     = "json"
	formatMarkdown = "markdown"
	formatMermaid  = "mermaid"
)

// alwaysTTY annotates a command whose output is complete even without a terminal.
const alwaysTTY = "always-tty"

func fullOutput() map[string]string { return map[string]string{alwaysTTY: "true"} }

func (s *session) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVarP(&s.yes, "yes", "y", false, "Do not ask for confirmation")
	optionalBool(flags, &s.ssa, "ssa", false,
		"Use server-side apply, or last-applied mode with --ssa=false; the app remembers its mode ($DEPLOYER_SSA)")
	optionalBool(flags, &s.ssa, "ssa-enabled", false, "Same as --ssa")

	flags.BoolVar(&s.output.Envelope, "json", false, "Print all output as kapp's JSON envelope")
	flags.StringSliceVar(&s.output.Columns, "column", nil, "Show only these table columns, by their `keys`")
	optionalBool(flags, &s.forceTTY, "tty", s.tty, "Print headers, summaries and the like even when stdout is no terminal")
	negatedBool(flags, &s.output.NoColor, "color", "Use colours in a terminal ($NO_COLOR, $FORCE_COLOR)")
	flags.BoolVar(&s.debug, "debug", false, "Print a line for each request")
	flags.StringVar(&s.profile, "profile", "none", "Write a Go profile: none, cpu, heap, goroutine, threadcreate, block or mutex")
	flags.StringVar(&s.profilePath, "profile-output", "profile.pprof", "Write the profile to this `file`")
	s.addConnectionFlags(root)
}

// addOutputFlag gives a command -o, which takes json and any further formats.
func (s *session) addOutputFlag(cmd *cobra.Command, more ...string) {
	formats := append([]string{"text", formatJSON}, more...)
	cmd.Flags().VarP(&setter{kind: "format", set: func(format string) error {
		if !slices.Contains(formats, format) {
			return fmt.Errorf("choose from %s", strings.Join(formats, ", "))
		}
		s.format = strings.TrimPrefix(format, "text")
		return nil
	}}, "output", "o", "Output format: "+strings.Join(formats, ", "))
	complete(cmd, "output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
}

// run returns a cobra RunE that applies the global flags, calls steps, and prints the success line.
func (s *session) run(steps func(context.Context) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := s.begin(cmd); err != nil {
			return err
		}
		if len(args) > 0 {
			return fmt.Errorf("'%s' takes no arguments, but got %q\nSee '%[1]s --help'.", cmd.CommandPath(), args[0])
		}
		if err := s.enterEnvironment(cmd.Context(), cmd); err != nil {
			return err
		}
		stopProfile, err := startProfile(s.profile, s.profilePath)
		if err != nil {
			return err
		}
		err = steps(cmd.Context())
		if profileErr := stopProfile(); profileErr != nil {
			s.warn(profileErr)
		}
		if err == nil {
			s.ui.Succeeded(strings.Join(s.summary, "; "))
		}
		return err
	}
}

func (s *session) begin(cmd *cobra.Command) error {
	s.flags = cmd.Flags()
	if s.output.Envelope && s.format != "" {
		return errors.New("--json and --output cannot be used together")
	}
	s.output.Machine = s.format != ""
	s.output.TTY = s.tty || cmd.Annotations[alwaysTTY] != ""
	if s.forceTTY != nil {
		s.output.TTY = *s.forceTTY
	}
	s.ui.Configure(s.output)

	if text := os.Getenv("DEPLOYER_SSA"); text != "" && s.ssa == nil {
		ssa, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("DEPLOYER_SSA must be true or false, not %q", text)
		}
		s.ssa = &ssa
	}
	s.likeHelm = s.flags.Changed("chart") || cmd.Name() == "import" || cmd.Name() == "export"
	return cmp.Or(refuseRepeats(s.flags), s.refuseHelmShorthands())
}

// claimStdin returns stdin. If a path names it, the session forgets it, so that no prompt reads from it.
func (s *session) claimStdin(paths []string) io.Reader {
	stdin := s.stdin
	if slices.Contains(paths, "-") || slices.Contains(paths, "/dev/stdin") {
		s.stdin = nil
	}
	return stdin
}

func (s *session) confirm(ctx context.Context) error {
	if s.yes {
		return nil
	}
	return s.ui.Confirm(ctx, s.stdin)
}

func (s *session) warn(err error) { s.ui.Warn(err.Error()) }

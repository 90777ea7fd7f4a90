package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// everydayFlags are what --help shows of a command that has many flags, in this
// order. A command that lacks one of them leaves it out.
var everydayFlags = []struct{ title, names string }{
	{"App and cluster", "app group namespace create-namespace context env project"},
	{"Input", "file directory kustomize file2 to plan identity"},
	{"Charts", "chart version repo values set set-string set-file reuse-values regenerate no-hooks"},
	{"Review", "diff-changes output out encrypt-to exit-code yes message"},
	{"Fields that others manage", "ssa ssa-yield-field ssa-force-field revert-edits"},
	{"Consent", "adopt ignore-forecast replace-immutable orphan dangerous-allow-data-loss"},
	{"Waiting", "wait-timeout fail-after lock-timeout rollback-on-failure"},
}

const (
	helpAllFlag = "help-all"
	// manyFlags is the most flags of its own that a command's --help lists in full.
	manyFlags = 25
)

// addHelp makes --help short, and adds --help-all for the whole list.
func (s *session) addHelp(root *cobra.Command) {
	var help, all bool
	// cobra looks for a flag named help, so --help-all sets the same variable.
	root.PersistentFlags().BoolVarP(&help, "help", "h", false, "Show help")
	boolFlag(root.PersistentFlags(), helpAllFlag, "", false, "Show help with every flag", func(b bool) { all, help = b, help || b })

	fullHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if all || !s.shortHelp || countFlags(cmd.LocalNonPersistentFlags()) <= manyFlags {
			fullHelp(cmd, args)
			return
		}
		cmd.Print(shortHelp(cmd))
	})
}

func countFlags(flags *pflag.FlagSet) (n int) {
	flags.VisitAll(func(*pflag.Flag) { n++ })
	return n
}

func shortHelp(cmd *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s\n\nUsage: %s\n\nExamples:\n%s\n", cmp.Or(cmd.Long, cmd.Short), cmd.UseLine(), cmd.Example)
	for _, group := range everydayFlags {
		flags := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		flags.SortFlags = false
		for name := range strings.FieldsSeq(group.names) {
			if flag := cmd.Flag(name); flag != nil {
				flags.AddFlag(flag)
			}
		}
		if flags.HasFlags() {
			fmt.Fprintf(&page, "\n%s:\n%s", group.title, flags.FlagUsages())
		}
	}
	fmt.Fprintf(&page, "\nSee '%s --%s' for every flag.\n", cmd.CommandPath(), helpAllFlag)
	return page.String()
}

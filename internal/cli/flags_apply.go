package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/kapp/preflight"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
)

// viewFlags say how a plan is shown, and whether the command stops after showing it.
type viewFlags struct {
	ui.View
	showSecrets        bool
	dryRun, exitStatus bool
}

// addViewFlags defines kapp's diff flags, which tools diff has without their prefix.
func addViewFlags(cmd *cobra.Command, prefix string, diffs, masked bool) *viewFlags {
	f, flags := &viewFlags{}, cmd.Flags()
	addDiffLayoutFlags(flags, f, prefix, diffs, masked)
	flags.BoolVar(&f.YAML, prefix+"changes-yaml", false, "Show each change as the YAML that would be sent")
	flags.BoolVar(&f.dryRun, prefix+"run", false, "Stop after showing the changes")
	flags.BoolVar(&f.exitStatus, prefix+"exit-status", false, "With --"+prefix+"run, exit 2 for no changes and 3 for changes")
	flags.BoolVar(&f.Anchored, prefix+"anchored", false, "Under the name kapp, compare objects of over 500 lines by their unique lines alone")
	return f
}

func addDiffLayoutFlags(flags *pflag.FlagSet, f *viewFlags, prefix string, diffs, masked bool) {
	f.Diff, f.DiffByDefault = diffs, true
	boolFlag(flags, prefix+"changes", "c", false, "Show each object's full line diff too", func(b bool) { f.Diff, f.DiffByDefault = b, false })
	flags.BoolVar(&f.Table, prefix+"summary", true, "Show the summary, or the table of changes")
	// A flag for the layout of line diffs counts as asking for them, so it clears DiffByDefault.
	f.Context, f.LineNumbers = 2, true
	flags.Var(&setter{kind: "int", text: "2", set: func(text string) (err error) {
		f.Context, err = strconv.Atoi(text)
		f.DiffByDefault = false
		return err
	}}, prefix+"context", "Lines to show around a change; negative shows all")
	boolFlag(flags, prefix+"line-numbers", "", true, "Number the lines of a diff", func(b bool) { f.LineNumbers, f.DiffByDefault = b, false })
	addMaskFlag(flags, &f.showSecrets, prefix, masked)
}

func addMaskFlag(flags *pflag.FlagSet, showSecrets *bool, prefix string, masked bool) {
	*showSecrets = !masked
	boolFlag(flags, prefix+"mask", "", masked, "Hide secret values", func(mask bool) { *showSecrets = !mask })
}

// applyFlags are the flags that control an apply.
type applyFlags struct {
	options    app.ApplyOptions
	kapp       kapp.ApplyOptions
	exitStatus bool
	// failAfter is how long a cause that blocks a pod may last; 0 is no limit.
	failAfter time.Duration

	logs, allLogs bool
	// preflights is nil unless the flag is given.
	preflights   []string
	metadataPath string
}

// addApplyFlags defines the flags of every apply. app-group deploy has them twice, once with a prefix.
func addApplyFlags(flags *pflag.FlagSet, prefix string) *applyFlags {
	f := &applyFlags{}
	addWaitTimeoutFlag(flags, prefix, &f.options)
	addLockTimeoutFlag(flags, prefix, &f.options)
	flags.DurationVar(&f.kapp.ObjectTimeout, prefix+"wait-resource-timeout", 0, "Give up when one object is not ready after this long (default: no limit)")
	flags.DurationVar(&f.kapp.RetryTimeout, prefix+"apply-timeout", 15*time.Minute, "Give up retrying a write after this long")
	countFlag(flags, prefix+"apply-concurrency", "", "Limit the writes in flight (default: as the server allows)", func(n int) { f.kapp.Concurrency = n })
	negatedBool(flags, &f.kapp.ContinueOnApplyError, prefix+"exit-early-on-apply-error", "Stop at the first failed write; false finishes what it does not block")
	negatedBool(flags, &f.kapp.ContinueOnWaitError, prefix+"exit-early-on-wait-error", "Stop at the first failed wait; false finishes what it does not block")
	flags.BoolVar(&f.exitStatus, prefix+"apply-exit-status", false, "Exit 2 after no changes and 3 after changes")

	const watching = noEffect + ", since nothing is polled"
	flags.Duration(prefix+"apply-check-interval", time.Second, watching)
	flags.Duration(prefix+"wait-check-interval", 3*time.Second, watching)
	flags.Int(prefix+"wait-concurrency", 5, watching)
	return f
}

func addWaitTimeoutFlag(flags *pflag.FlagSet, prefix string, options *app.ApplyOptions) {
	flags.DurationVar(&options.WaitTimeout, prefix+"wait-timeout", 15*time.Minute, "Give up when no change has finished for this long")
}

func addLockTimeoutFlag(flags *pflag.FlagSet, prefix string, options *app.ApplyOptions) {
	flags.DurationVar(&options.LockTimeout, prefix+"lock-timeout", 0, "Wait this long for another deploy of the app (default: fail at once)")
}

// addDeployFlags defines what deploy shares with rollback and app-group deploy, which all store a revision.
func (s *session) addDeployFlags(cmd *cobra.Command, more ...planGroup) *change {
	c := s.addChangeFlags(cmd, append(more, deployGroups...)...)
	f, flags := c.apply, cmd.Flags()
	addFailAfterFlag(flags, &f.failAfter)
	flags.StringVar(&f.options.Message, "message", "", "Store this `text` with the revision, to say why")
	flags.BoolVar(&f.options.RollbackOnFailure, "rollback-on-failure", false, "After a failure, go back to the last successful revision")
	optionalCount(flags, &f.options.HistoryMax, "history-max", "10", "Revisions to keep; 0 keeps none")
	optionalCount(flags, &f.kapp.ChangesToKeep, "app-changes-max-to-keep", "200", "App change records to keep; 0 writes none")
	flags.BoolVar(&f.logs, "logs", true, "Show the logs of pods annotated kapp.k14s.io/deploy-logs")
	flags.BoolVar(&f.allLogs, "logs-all", false, "Show the logs of all pods")
	flags.StringVar(&f.metadataPath, "app-metadata-file-output", "", "Write the app's record to this `file` as JSON")
	flags.StringSliceVar(&f.preflights, "preflight", nil,
		"Run these `checks` first, in place of the Config's: "+strings.Join(preflight.Checks, ", "))
	complete(cmd, "preflight", cobra.FixedCompletions(preflight.Checks, cobra.ShellCompDirectiveNoFileComp))
	return c
}

package cli

import (
	"path"
	"strings"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/ui"
)

// persona is everything that depends on the name under which the program runs.
type persona struct {
	// name is the executable, and command what a user types to run it.
	name, command string
	// versionPrefix stands before deployer's own version.
	versionPrefix string
	style         ui.Style

	// adopt and allowDataLoss are the defaults of the flags of those names.
	adopt, allowDataLoss bool
	// plan holds the planning options that no flag sets.
	plan kapp.Options
	// maskAll also hides secret values in raw output and in tools diff.
	maskAll bool

	// tty is the default of --tty for the commands that only report.
	tty bool
	// announceTarget prints the cluster and its nodes first, and showChildren lists the dependents of each object that
	// is being waited for. Each costs extra requests.
	announceTarget, showChildren bool
	// rounds prints an apply in kapp's rounds of writes and waits.
	rounds bool
	// asksOnce does not prompt again when another deploy forces a new plan, in the cases where kapp would not.
	asksOnce bool
	// needsSubcommand makes a parent command fail without a subcommand, instead of showing its help.
	needsSubcommand bool
	// tellsHiddenPods prints the namespaces in which the user may not list pods, even if no pod asks for its logs to be shown.
	tellsHiddenPods bool
	// concludesDiffs heeds a deploy's metadata file and --apply-exit-status after --diff-run too.
	concludesDiffs bool
	// diffsAlwaysSucceed lets diff exit with 0 although a deploy would refuse the plan.
	diffsAlwaysSucceed bool
	// explain rewords errors, and follows a failure with its causes and the command to roll back.
	explain bool
	// shortHelp leaves all but the everyday flags to --help-all.
	shortHelp bool
}

var (
	asDeployer = persona{
		name: "deployer", command: "deployer",
		style:   ui.Style{Name: "deployer", LiveProgress: true, Remarks: true, Summaries: true, FitTables: true, Singulars: true},
		maskAll: true, tty: true, explain: true, shortHelp: true,
	}
	asKapp = persona{
		name: "kapp", command: "kapp", versionPrefix: config.KappVersion + "+deployer.",
		style: ui.Style{Name: "kapp", NoticesOnStdout: true, KappDiffs: true, KappTables: true, NestErrors: true, AlwaysSucceeded: true},
		adopt: true, allowDataLoss: true,
		plan: kapp.Options{
			ScopeByDefault: true, Lenient: true, IgnoreHelm: true, Readiness: true, Wording: true,
			AwaitOrphans: true, FilterChildren: true, ManifestDiffs: true, PruneUnversioned: true,
		},
		announceTarget: true, showChildren: true, rounds: true, asksOnce: true, needsSubcommand: true,
		tellsHiddenPods: true, concludesDiffs: true, diffsAlwaysSucceed: true,
	}
)

// pluginCompleter is the executable that kubectl runs to complete a plugin's arguments.
const pluginCompleter = "kubectl_complete-deployer"

func personaOf(program string) persona {
	switch program {
	case asKapp.name:
		return asKapp
	case "kubectl-deployer", pluginCompleter:
		plugin := asDeployer
		plugin.command = "kubectl deployer"
		return plugin
	}
	return asDeployer
}

// programName returns the lower-case base name of os.Args[0] without ".exe", for Unix and Windows paths alike.
func programName(arg0 string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(arg0, `\`, "/"))), ".exe")
}

package cli

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/source/chart"
	"github.com/deployer/deployer/pkg/source/kustomize"
)

var errNoInput = errors.New("Expected at least one --file (-f) with a file, a folder, a URL or - for stdin, a --chart or a --kustomize (-k)")

// sourceFlags say what to deploy.
type sourceFlags struct {
	paths         []string
	chart         chart.Source
	kustomization kustomize.Source
	// chartOnly lists the flags that mean nothing without --chart.
	chartOnly []string
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	f := &sourceFlags{}
	addFileFlags(cmd.Flags(), &f.paths)
	onceFlag(cmd.Flags(), &f.kustomization.Dir, "kustomize", "k", "Build the kustomization in this `folder`, as kubectl does")
	_ = cmd.MarkFlagDirname("kustomize")
	c, v := &f.chart, &f.chart.Values
	onceFlag(cmd.Flags(), &c.Ref, "chart", "", "Render this Helm `chart`: a folder, a package, a URL, oci://... or REPO/NAME")
	f.addChartFlags(cmd, func(flags *pflag.FlagSet) {
		flags.StringVar(&c.Version, "version", "", "The chart's `version`, or a range (default: the newest)")
		flags.StringVar(&c.Repo, "repo", "", "Find the chart in the repository at this `URL`")
		addFetchFlags(flags, &c.Fetch)
		pathsFlag(flags, &v.Files, "values", "", "Read the chart's values from this file or URL, or from stdin for - (repeatable)")
		flags.StringArrayVar(&v.Set, "set", nil, "Set a value, as `KEY=VALUE` (repeatable)")
		flags.StringArrayVar(&v.SetString, "set-string", nil, "Set a value to a string, as `KEY=VALUE` (repeatable)")
		flags.StringArrayVar(&v.SetFile, "set-file", nil, "Set a value to a file's content, as `KEY=FILE` (repeatable)")
		flags.StringArrayVar(&v.SetJSON, "set-json", nil, "Set a value to JSON, as `KEY=JSON` (repeatable)")
		flags.StringArrayVar(&v.SetLiteral, "set-literal", nil, "Set a value to a string with commas and backslashes as they are, as `KEY=VALUE` (repeatable)")
		flags.BoolVar(&c.ReuseValues, "reuse-values", false, "Start from the last deploy's values and defaults")
		flags.BoolVar(&c.ResetDefaults, "reset-then-reuse-values", false, "Start from the last deploy's values, over this chart's defaults")
		flags.BoolVar(&c.Regenerate, "regenerate", false, "Make the chart's random passwords and certificates anew")
		flags.StringArrayVar(&c.RegenerateKeys, "regenerate-key", nil, "Make the random value of this `SECRET/KEY` anew, or let it go (repeatable)")
		flags.BoolVar(&c.SkipCRDs, "skip-crds", false, "Leave the chart's crds/ out")
		flags.BoolVar(&c.SkipSchemaValidation, "skip-schema-validation", false, "Do not check the values against the chart's schema")
	})
	return f
}

// onceFlag defines a flag that refuses a second, different value. If the last value won, the deploy would prune
// the objects of the first.
func onceFlag(flags *pflag.FlagSet, value *string, name, shorthand, usage string) {
	flags.VarP(&setter{kind: "string", set: func(text string) error {
		if *value != "" && *value != text {
			return errors.New("an app has only one; list several in a kustomization, as dependencies of a chart, or as apps of a project")
		}
		*value = text
		return nil
	}}, name, shorthand, usage)
}

func (f *sourceFlags) addChartFlags(cmd *cobra.Command, define func(*pflag.FlagSet)) {
	flags := pflag.NewFlagSet("chart", pflag.ContinueOnError)
	define(flags)
	flags.VisitAll(func(flag *pflag.Flag) { f.chartOnly = append(f.chartOnly, flag.Name) })
	cmd.Flags().AddFlagSet(flags)
}

// names returns the names of all the source flags.
func (f *sourceFlags) names() []string {
	return append([]string{"file", "kustomize", "chart"}, f.chartOnly...)
}

// input returns what the flags say to deploy. It is empty if they name no file, chart or kustomization.
func (s *session) input(f *sourceFlags) (app.Input, error) {
	input := app.Input{Paths: f.paths, Stdin: s.claimStdin(f.paths)}
	switch {
	case !s.flags.Changed("kustomize"):
	case f.kustomization.Dir == "":
		return input, errors.New("--kustomize is empty")
	case s.flags.Changed("chart"):
		return input, errors.New("give either --chart or --kustomize (-k); to patch a chart's objects, use the patches of a project")
	default:
		input.Source = f.kustomization
	}
	if f.chart.Ref == "" {
		if s.flags.Changed("chart") {
			return input, errors.New("--chart is empty")
		}
		needChart := append([]string{"release-name"}, f.chartOnly...)
		if i := slices.IndexFunc(needChart, s.flags.Changed); i >= 0 {
			return input, fmt.Errorf("--%s needs --chart", needChart[i])
		}
		return input, nil
	}
	valueFiles := f.chart.Values.Inputs()
	if f.chart.Values.Stdin = s.claimStdin(valueFiles); f.chart.Values.Stdin == nil && slices.Contains(valueFiles, "-") {
		return input, errors.New("-f and the chart's values cannot both read stdin")
	}
	f.chart.ReuseValues = f.chart.ReuseValues || f.chart.ResetDefaults
	f.chart.Fetch.Username, f.chart.Fetch.Password, f.chart.Fetch.InsecureSkipTLSVerify = s.either.username, s.either.password, s.either.insecure
	f.chart.Progress = s.ui.Notice
	input.Source = &f.chart
	return input, nil
}

func isEmpty(input app.Input) bool { return len(input.Paths) == 0 && input.Source == nil }

// showHelmWarnings takes over the standard logger, to which Helm's SDK writes.
func showHelmWarnings(u *ui.UI) {
	log.SetFlags(0)
	log.SetOutput(helmWarnings{u})
}

type helmWarnings struct{ ui *ui.UI }

func (w helmWarnings) Write(line []byte) (int, error) {
	// Helm puts the value at fault in parentheses, and it may be a secret.
	text, _, _ := strings.Cut(strings.TrimSpace(string(line)), " (")
	for _, level := range []string{"warning: ", "Warning: ", "WARN ", "INFO "} {
		text = strings.TrimPrefix(text, level)
	}
	w.ui.Warn(text)
	return len(line), nil
}

package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/lists"
	conn "github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/project"
)

const defaultProjectFile = "deployer.yaml"

// projectFlags choose a project, one of its environments, and optionally some of its apps and contexts.
type projectFlags struct {
	environment, path string
	// named means that -e or --project was given.
	named bool
	// apps and contexts hold every value that -a and --context were given.
	apps, contexts         []string
	skipApps, labels, vars []string
	includeNeeds           bool
	// clusters has a session for each context that is in use.
	clusters map[string]*session
}

// usesProject reports whether any project flag was given. An empty -e, as from an unset shell variable, counts too, so
// that it fails instead of acting on the current context.
func (s *session) usesProject() bool {
	return s.project.named || s.project.skipApps != nil || s.project.includeNeeds || s.project.labels != nil || s.project.vars != nil
}

func (f *projectFlags) file() string { return cmp.Or(f.path, defaultProjectFile) }

func (s *session) addProjectFlags(cmd *cobra.Command) {
	cmd.Flags().VarP(&single{value: &s.project.environment, given: &s.project.named}, "env", "e", "Work on this `environment` of the project; -a and --context narrow it")
	complete(cmd, "env", s.completeFromProject(func(names project.Names) []string { return names.Environments }, nil))
	s.addProjectFileFlags(cmd)
}

func (s *session) addProjectFileFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&single{value: &s.project.path, given: &s.project.named}, "project", "The project's `file` (default "+defaultProjectFile+")")
	cmd.Flags().StringArrayVar(&s.project.vars, "var", nil, "Set a variable of the project, as `NAME=VALUE` (repeatable)")
	complete(cmd, "var", func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		names, directive := s.completeFromProject(func(names project.Names) []string { return names.Vars }, nil)(cmd, args, typed)
		return lists.Map(names, func(name string) string { return name + "=" }), directive | cobra.ShellCompDirectiveNoSpace
	})
	complete(cmd, "project", cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
}

// addSkipAppFlag is for a command that works on many apps of a project, and so loads the project itself.
func (s *session) addSkipAppFlag(cmd *cobra.Command) {
	cmd.Annotations = labels.Merge(cmd.Annotations, labels.Set{wholeProject: "true"})
	cmd.Flags().StringSliceVar(&s.project.skipApps, "skip-app", nil, "With -e, leave the apps of these `names` alone")
	cmd.Flags().StringArrayVarP(&s.project.labels, "selector", "l", nil, "With -e, only the apps with this label, as `KEY=VALUE` or KEY!=VALUE; a comma means and, a repeat or")
	complete(cmd, "selector", s.completeFromProject(func(names project.Names) []string { return names.Labels }, nil))
	complete(cmd, "skip-app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, nil))
}

// addSelectionFlags adds --include-needs to --skip-app.
func (s *session) addSelectionFlags(cmd *cobra.Command) {
	s.addSkipAppFlag(cmd)
	cmd.Flags().BoolVar(&s.project.includeNeeds, "include-needs", false, "With -e, add the apps that those of -a or -l need")
}

// completeFromProject completes a flag from the project file. Without -e it calls otherwise instead, unless that is nil.
func (s *session) completeFromProject(pick func(project.Names) []string, otherwise cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if s.project.environment == "" && otherwise != nil {
			return otherwise(cmd, args, typed)
		}
		names, _ := project.ReadNames(s.project.file(), s.project.environment)
		return pick(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// single is a string flag for which the last of several values must not win in silence.
type single struct {
	value *string
	// given, if not nil, is set with the value.
	given *bool
	times int
}

func (f *single) String() string { return *f.value }

func (*single) Type() string { return "string" }

// Set leaves the error to refuseRepeats, since cobra parses the flags twice to complete one.
func (f *single) Set(text string) error {
	if *f.value, f.times = text, f.times+1; f.given != nil {
		*f.given = true
	}
	return nil
}

func refuseRepeats(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if f, ok := flag.Value.(*single); ok && f.times > 1 {
			err = fmt.Errorf("--%s was given %d times, and takes one value; run the command once for each", flag.Name, f.times)
		}
	})
	return err
}

// listed wraps a single-valued flag and collects all its repeated and comma-separated values. Only a project uses them.
type listed struct {
	pflag.Value
	all *[]string
}

func (l listed) Set(text string) error {
	*l.all = append(*l.all, strings.Split(text, ",")...)
	return l.Value.Set(text)
}

func listValues(flag *pflag.Flag, all *[]string) { flag.Value = listed{flag.Value, all} }

// projectDecides are the flags that a project refuses: its file already sets them, or they would send all its contexts
// to the same cluster or file.
var projectDecides = strings.Fields(`file file2 kustomize chart repo version values set set-string set-file set-json set-literal
	reuse-values reset-then-reuse-values skip-crds skip-schema-validation plain-http namespace all-namespaces app-namespace into-ns map-ns prev-app server cluster app-metadata-file-output
	devel ca-file cert-file key-file pass-credentials verify keyring release-name`)

func (s *session) refuseFlags(names []string, reason string) error {
	for _, name := range names {
		if s.flags.Changed(name) {
			return fmt.Errorf("--%s cannot be used with %s", name, reason)
		}
	}
	return nil
}

// loadProject loads the project file, with the environment, apps and contexts that the flags select.
func (s *session) loadProject(ctx context.Context, options project.Options, offline bool) (*project.Project, error) {
	options, err := s.projectOptions(options, offline)
	if err != nil {
		return nil, err
	}
	return project.LoadContext(ctx, s.project.file(), options)
}

// projectOptions adds what the flags select.
func (s *session) projectOptions(options project.Options, offline bool) (_ project.Options, err error) {
	f := &s.project
	if err := s.refuseFlags(projectDecides, "a project, whose file says what goes where"); err != nil {
		return options, err
	}
	if err := s.checkChartOrCluster(); err != nil {
		return options, err
	}
	if f.environment == "" {
		names, err := project.ReadNames(f.file(), "")
		if err != nil {
			return options, err
		}
		return options, fmt.Errorf("Expected an environment; pass -e with one of %s", strings.Join(names.Environments, ", "))
	}
	options.Environment, options.Apps, options.Contexts, options.Warn = f.environment, f.apps, f.contexts, s.ui.Warn
	options.SkipApps, options.IncludeNeeds, options.Labels, options.Vars = f.skipApps, f.includeNeeds, f.labels, f.vars
	if !offline {
		options.Kubeconfig, err = s.projectKubeconfig()
	}
	return options, err
}

func (s *session) projectKubeconfig() (*project.Kubeconfig, error) {
	loader, err := s.kubeconfigLoader()
	if err != nil {
		return nil, err
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, kubeconfigError(err)
	}
	s.project.clusters = map[string]*session{}
	return &project.Kubeconfig{Contexts: slices.Sorted(maps.Keys(raw.Contexts)), Connect: func(context string) (*conn.Connection, error) {
		// Each context gets its own session, so that the code for a single cluster, such as diagnose, works unchanged.
		one := &session{persona: s.persona, connection: s.connection, ui: s.ui, flags: s.flags, debug: s.debug, format: s.format}
		one.projectContext, s.project.clusters[context] = context, one
		err := one.loadConfig()
		return (*conn.Connection)(one.client), err
	}}, nil
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	conn "github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/project"
)

const defaultProjectFile = "deployer.yaml"

// projectFlags choose a project, one of its environments, and optionally some of its apps and contexts.
type projectFlags struct {
	environment, path string
	// apps and contexts hold every value that -a and --context were given.
	apps, contexts []string
	skipApps       []string
	includeNeeds   bool
	// clusters has a session for each context that is in use.
	clusters map[string]*session
}

// usesProject reports whether any project flag was given. An empty -e, as from an unset shell variable, counts too, so
// that it fails instead of acting on the current context.
func (s *session) usesProject() bool {
	return slices.ContainsFunc([]string{"env", "project", "skip-app", "include-needs"}, s.flags.Changed)
}

func (f *projectFlags) file() string { return cmp.Or(f.path, defaultProjectFile) }

func (s *session) addProjectFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.project.environment, "env", "e", "", "Work on this `environment` of the project; -a and --context narrow it")
	cmd.Flags().StringVar(&s.project.path, "project", "", "The project's `file` (default "+defaultProjectFile+")")
	complete(cmd, "env", s.completeFromProject(func(names project.Names) []string { return names.Environments }, nil))
	complete(cmd, "project", cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt))
}

func (s *session) addSkipAppFlag(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&s.project.skipApps, "skip-app", nil, "With -e, leave the apps of these `names` alone")
	complete(cmd, "skip-app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, nil))
}

func (s *session) addIncludeNeedsFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.project.includeNeeds, "include-needs", false, "With -e, add the apps that those of -a need")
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
	reuse-values reset-then-reuse-values skip-crds plain-http namespace all-namespaces app-namespace into-ns map-ns prev-app server cluster app-metadata-file-output`)

func (s *session) refuseFlags(names []string, reason string) error {
	for _, name := range names {
		if s.flags.Changed(name) {
			return fmt.Errorf("--%s cannot be used with %s", name, reason)
		}
	}
	return nil
}

// loadProject loads the project file, with the environment, apps and contexts that the flags select.
func (s *session) loadProject(options project.Options, offline bool) (_ *project.Project, err error) {
	f := &s.project
	if err := s.refuseFlags(projectDecides, "a project, whose file says what goes where"); err != nil {
		return nil, err
	}
	if f.environment == "" {
		names, err := project.ReadNames(f.file(), "")
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("Expected an environment; pass -e with one of %s", strings.Join(names.Environments, ", "))
	}
	options.Environment, options.Apps, options.Contexts, options.Warn = f.environment, f.apps, f.contexts, s.ui.Warn
	options.SkipApps, options.IncludeNeeds = f.skipApps, f.includeNeeds
	if !offline {
		if options.Kubeconfig, err = s.projectKubeconfig(); err != nil {
			return nil, err
		}
	}
	return project.Load(f.file(), options)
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

// selectProjectApp points a single-app command at the cluster and the namespace that the project has for that app.
func (s *session) selectProjectApp(ctx context.Context, f *appFlags) error {
	if s.flags == nil || !s.usesProject() || s.projectContext != "" {
		return nil
	}
	p, err := s.loadProject(project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	p.Clusters = slices.DeleteFunc(p.Clusters, func(c *project.Cluster) bool { return len(c.Apps) == 0 })
	switch {
	case len(p.Clusters) > 1:
		var contexts []string
		for _, c := range p.Clusters {
			contexts = append(contexts, c.Context)
		}
		return fmt.Errorf("The app runs on %s in %s; choose one with --context", strings.Join(contexts, ", "), p.Environment)
	case len(p.Clusters) == 0 || len(p.Clusters[0].Apps) > 1:
		return errors.New("This command works on one app; name it with -a NAME or -a NAMESPACE/NAME")
	}
	ref := p.Clusters[0].Apps[0]
	s.connection = s.project.clusters[p.Clusters[0].Context].connection
	f.name, s.namespace, f.stateNamespace = ref.Name, ref.Namespace, ref.StateNamespace
	return p.Check(ctx)
}

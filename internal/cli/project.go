package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	conn "github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/project"
)

// projectPlanner returns the planner that loads the project and calls one of its Plan methods.
func (s *session) projectPlanner(load project.Options, makePlan func(*appset.Set, context.Context, app.PlanOptions) (*appset.Plan, error)) planner {
	return func(ctx context.Context, options app.PlanOptions) (*appset.Plan, error) {
		p, err := s.loadProject(ctx, load, false)
		if err != nil {
			return nil, err
		}
		return makePlan(p, ctx, options)
	}
}

// projectSources returns the options of a project whose apps are rendered.
func (s *session) projectSources() project.Options {
	regenerate, _ := s.flags.GetBool("regenerate")
	keys, _ := s.flags.GetStringArray("regenerate-key")
	return project.Options{Regenerate: regenerate, RegenerateKeys: keys, Progress: s.ui.Notice}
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
	raw, err := s.rawKubeconfig()
	if err != nil {
		return nil, err
	}
	s.project.clusters = map[string]*session{}
	return &project.Kubeconfig{Contexts: slices.Sorted(maps.Keys(raw.Contexts)), Connect: func(context string) (*conn.Connection, error) {
		// Each context gets its own session, so that the code for a single cluster, such as diagnose, works unchanged.
		one := &session{persona: s.persona, connection: s.connection, ui: s.ui, flags: s.flags, debug: s.debug, format: s.format}
		one.projectContext, s.project.clusters[context] = context, one
		err := one.loadConfig()
		return one.conn(), err
	}}, nil
}

// With -e, no command may reach a cluster but through the project. A command that loads the project itself is
// annotated wholeProject. Any other is aimed at one app before it runs, and so needs no code for the flag.
const wholeProject = "whole-project"

// wholeWithoutApp annotates a command that loads the project itself unless -a names an app.
const wholeWithoutApp = "whole-without-app"

// onEnvironment reports whether such a command works on the whole environment.
func (s *session) onEnvironment() bool { return s.usesProject() && len(s.project.apps) == 0 }

// errNotThroughProject stops a command that was given -e, and asks for the kubeconfig's current context all the same.
var errNotThroughProject = errors.New("-e and the other flags of a project cannot be used here")

// enterEnvironment runs before every command.
func (s *session) enterEnvironment(ctx context.Context, cmd *cobra.Command) error {
	if !s.usesProject() || cmd.Annotations[wholeProject] != "" || cmd.Annotations[wholeWithoutApp] != "" && s.onEnvironment() {
		return nil
	}
	return s.selectProjectApp(ctx)
}

// selectProjectApp points the session at the cluster and the namespace that the project has for the app of -a.
func (s *session) selectProjectApp(ctx context.Context) error {
	p, err := s.loadProject(ctx, project.Options{SkipSources: true}, false)
	if err != nil {
		return err
	}
	p.Clusters = slices.DeleteFunc(p.Clusters, func(c *project.Cluster) bool { return len(c.Apps) == 0 })
	switch {
	case len(s.project.apps) == 0 || len(p.Clusters) == 0 || len(p.Clusters[0].Apps) > 1:
		return errOneApp
	case len(p.Clusters) > 1:
		contexts := lists.Map(p.Clusters, func(c *project.Cluster) string { return c.Context })
		return fmt.Errorf("The app runs on %s in %s; choose one with --context", strings.Join(contexts, ", "), p.Environment)
	}
	if err := p.CheckApps(ctx); err != nil {
		return err
	}
	ref := p.Clusters[0].Apps[0]
	s.connection = s.project.clusters[p.Clusters[0].Context].connection
	s.app.name, s.namespace, s.app.stateNamespace = ref.Name, ref.Namespace, ref.StateNamespace
	if spec := p.Clusters[0].All[slices.IndexFunc(p.Clusters[0].All, func(a *appset.App) bool { return a.Ref == ref })]; spec.Options != nil {
		s.releaseName = spec.Options(app.PlanOptions{}).ReleaseName
	}
	return nil
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/project"
)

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

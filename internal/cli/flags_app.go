package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project"
)

// appFlags name the app that the command works on. A project, a saved plan or a group may set them too.
type appFlags struct{ name, stateNamespace string }

func (s *session) addAppFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.app.name, "app", "a", "", "The app's `name`, or label:SELECTOR")
	listValues(cmd.Flags().Lookup("app"), &s.project.apps)
	complete(cmd, "app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, s.completeApps(&s.app.stateNamespace)))
	s.addProjectFlags(cmd)
	s.addStateNamespaceFlag(cmd)
}

func (s *session) addStateNamespaceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.app.stateNamespace, "app-namespace", "", "The `namespace` of the app's state (default: that of -n)")
	complete(cmd, "app-namespace", s.completeFromCluster(s.namespaceNames))
}

// connectToApp checks that an app is named, and connects, since the kubeconfig has the default namespace.
func (s *session) connectToApp(ctx context.Context) error {
	if s.app.name == "" {
		return errors.New("Expected app name to be non-empty; pass it with -a")
	}
	return s.connect(ctx)
}

// ref returns the app of a name, in the namespaces of a session that has connected.
func (s *session) ref(name string) app.Ref {
	return app.Ref{Name: strings.TrimSuffix(name, record.Suffix), Namespace: s.namespace, StateNamespace: s.stateNamespace()}
}

func (s *session) stateNamespace() string { return cmp.Or(s.app.stateNamespace, s.namespace) }

func (s *session) open(ctx context.Context) (*app.App, error) {
	if err := s.connectToApp(ctx); err != nil {
		return nil, err
	}
	target, err := app.New(s.config, s.ref(s.app.name), s.ui.Warn)
	if err == nil {
		s.secrets.apps = append(s.secrets.apps, target)
	}
	return target, err
}

// findRecord returns an existing app's record.
func (s *session) findRecord(ctx context.Context) (*record.Record, error) {
	if err := s.connectToApp(ctx); err != nil {
		return nil, err
	}
	ref := s.ref(s.app.name)
	if strings.HasPrefix(ref.Name, names.LabelledApp) {
		return nil, fmt.Errorf("App '%s' is only a label, and has no record", ref.Name)
	}
	lookup, err := record.Find(ctx, s.client, ref.StateNamespace, ref.Name)
	if err == nil && lookup.Record == nil {
		err = fmt.Errorf("App '%s' (namespace: %s) %w", ref.Name, ref.StateNamespace, app.ErrNotFound)
	}
	return lookup.Record, err
}

// members returns the objects that carry an app's label.
func (s *session) members(ctx context.Context, plan *planFlags, showSecrets bool) ([]app.Member, error) {
	options, err := s.planOptions(plan)
	if err != nil {
		return nil, err
	}
	target, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	options.ShowSecrets = showSecrets
	return target.Members(ctx, options)
}

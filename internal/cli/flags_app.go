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

// appFlags are the flags that name an app.
type appFlags struct{ name, stateNamespace string }

func (s *session) addAppFlags(cmd *cobra.Command) *appFlags {
	f := &s.app
	cmd.Flags().StringVarP(&f.name, "app", "a", "", "The app's `name`, or label:SELECTOR")
	listValues(cmd.Flags().Lookup("app"), &s.project.apps)
	complete(cmd, "app", s.completeFromProject(func(names project.Names) []string { return names.Apps }, s.completeApps(f)))
	s.addProjectFlags(cmd)
	s.addStateNamespaceFlag(cmd)
	return f
}

func (s *session) addStateNamespaceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.app.stateNamespace, "app-namespace", "", "The `namespace` of the app's state (default: that of -n)")
	complete(cmd, "app-namespace", s.completeFromCluster(s.namespaceNames))
}

// ref returns the app that the flags name. It connects first, since the kubeconfig has the default namespace.
func (s *session) ref(ctx context.Context, f *appFlags) (app.Ref, error) {
	if f.name == "" {
		return app.Ref{}, errors.New("Expected app name to be non-empty; pass it with -a")
	}
	if err := s.connect(ctx); err != nil {
		return app.Ref{}, err
	}
	return s.refOf(f), nil
}

// refOf is ref for a session that has connected.
func (s *session) refOf(f *appFlags) app.Ref {
	return app.Ref{Name: strings.TrimSuffix(f.name, record.Suffix), Namespace: s.namespace, StateNamespace: s.stateNamespace(f)}
}

func (s *session) stateNamespace(f *appFlags) string { return cmp.Or(f.stateNamespace, s.namespace) }

func (s *session) open(ctx context.Context, f *appFlags) (*app.App, error) {
	ref, err := s.ref(ctx, f)
	if err != nil {
		return nil, err
	}
	target, err := app.New(s.config, ref, s.ui.Warn)
	if err == nil {
		s.secrets.addApp(target)
	}
	return target, err
}

// findRecord returns an existing app's record.
func (s *session) findRecord(ctx context.Context, f *appFlags) (*record.Record, error) {
	ref, err := s.ref(ctx, f)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(ref.Name, names.LabelledApp) {
		return nil, fmt.Errorf("App '%s' is only a label, and has no record", ref.Name)
	}
	lookup, err := record.Find(ctx, s.client, ref.StateNamespace, ref.Name)
	if err == nil && lookup.Record == nil {
		err = fmt.Errorf("App '%s' (namespace: %s) does not exist", ref.Name, ref.StateNamespace)
	}
	return lookup.Record, err
}

// members returns the objects that carry an app's label.
func (s *session) members(ctx context.Context, f *appFlags, plan *planFlags, showSecrets bool) ([]app.Member, error) {
	options, err := s.planOptions(plan)
	if err != nil {
		return nil, err
	}
	target, err := s.open(ctx, f)
	if err != nil {
		return nil, err
	}
	options.ShowSecrets = showSecrets
	return target.Members(ctx, options)
}

func flagsFor(ref app.Ref) *appFlags { return &appFlags{ref.Name, ref.StateNamespace} }

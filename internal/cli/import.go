package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/ui"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart"
)

type importFlags struct {
	all, allNamespaces, removeRecord bool
	view                             viewFlags
	// apps are the records in which to find a release's app, which may have another name.
	apps  []*record.Record
	apply app.ApplyOptions
}

func (s *session) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Make Helm releases apps, in place and with their history",
		Example: s.examples(
			"import -a web",
			"import --all -A --remove-helm-record"),
		Annotations: fullOutput(),
	}
	f, flags := &importFlags{}, cmd.Flags()
	s.addAppFlags(cmd)
	flags.BoolVar(&f.all, "all", false, "Import every release in the namespace")
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "With --all, import those of every namespace")
	flags.BoolVar(&f.removeRecord, "remove-helm-record", false, "Delete Helm's records, instead of setting them aside")
	flags.StringVar(&s.releaseName, "release-name", "", "Import the release of this `name` as the app of -a")
	flags.BoolVar(&f.view.dryRun, "diff-run", false, "Stop after showing the plan")
	flags.BoolVarP(&f.view.Diff, "diff-changes", "c", false, "Show each object's line diff too")
	optionalCount(flags, &f.apply.HistoryMax, "history-max", "10", "Revisions to keep; 0 keeps none")
	addLockTimeoutFlag(flags, "", &f.apply)
	s.addOutputFlag(cmd)

	cmd.RunE = s.run(func(ctx context.Context) error {
		releases, err := s.findReleases(ctx, f)
		if err != nil {
			return err
		}
		imports, err := s.planImports(ctx, f, releases)
		if err != nil {
			return err
		}
		if err := s.showImports(imports, f); err != nil || f.view.dryRun {
			return err
		}
		if f.removeRecord || slices.ContainsFunc(imports, changesOwner) {
			if err := s.confirm(ctx); err != nil {
				return err
			}
		}
		return s.applyImports(ctx, f, imports)
	})
	return cmd
}

func changesOwner(i ui.Import) bool {
	return len(i.Plan.Steps) > 0 || helmstore.IsVisible(i.Release.Newest().Record)
}

func (s *session) findReleases(ctx context.Context, f *importFlags) ([]*source.HelmRelease, error) {
	switch {
	case f.all == (s.app.name != ""):
		return nil, errors.New("Name one Helm release with -a, or pass --all")
	case f.all && s.releaseName != "":
		return nil, errors.New("--release-name needs -a")
	case f.allNamespaces && (!f.all || s.app.stateNamespace != ""):
		return nil, errors.New("--all-namespaces needs --all, and cannot be used with --app-namespace")
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	namespace, where := s.namespace, "namespace "+s.namespace
	if f.allNamespaces {
		namespace, where = "", "any namespace"
	}
	apps, err := record.VisibleApps(ctx, s.client, s.stateNamespace())
	if f.apps = apps.Records; err != nil {
		return nil, err
	}
	name := s.app.name
	for _, r := range f.apps {
		if r.Name() == s.app.name && r.Namespace() == s.stateNamespace() {
			name = cmp.Or(r.ReleaseName, name)
		}
	}
	name = cmp.Or(s.releaseName, name)
	releases, err := chart.HelmReleases(ctx, s.conn(), namespace, name)
	if err == nil && len(releases) == 0 && !f.all {
		err = fmt.Errorf("Helm has no installed release '%s' in %s", name, where)
	} else if err == nil && len(releases) == 0 {
		s.ui.Notice("Helm has no installed release in " + where)
	}
	return releases, err
}

// appOf returns the app that has a release already, or else the one that it becomes.
func (s *session) appOf(release *source.HelmRelease, f *importFlags) app.Ref {
	ref := app.Ref{Name: cmp.Or(s.app.name, release.Name), Namespace: release.Namespace, StateNamespace: cmp.Or(s.app.stateNamespace, release.Namespace)}
	for _, r := range f.apps {
		named := r.ReleaseName == release.Name && r.Namespace() == ref.StateNamespace && slices.Contains(r.KnownNamespaces(), release.Namespace)
		if named || r.HelmRecords == helmstore.ReleaseOf(release.Newest().Record).String() && r.Namespace() == ref.StateNamespace {
			ref.Name = r.Name()
		}
	}
	return ref
}

func (s *session) planImports(ctx context.Context, f *importFlags, releases []*source.HelmRelease) ([]ui.Import, error) {
	imports := make([]ui.Import, len(releases))
	return imports, cluster.Each(releases, func(i int, release *source.HelmRelease) error {
		target, err := app.On(s.conn(), s.appOf(release, f), s.ui.Warn)
		var plan *app.Plan
		if err == nil {
			plan, err = target.PlanImport(ctx, release, app.PlanOptions{SSA: s.ssa})
		}
		if err != nil {
			return fmt.Errorf("release %s/%s: %w", release.Namespace, release.Name, err)
		}
		imports[i] = ui.Import{Release: release, App: target, Plan: plan}
		return nil
	})
}

func (s *session) showImports(imports []ui.Import, f *importFlags) error {
	for _, i := range imports {
		if f.view.Diff && s.format == "" {
			if err := s.ui.Plan(i.Plan, ui.View{Diff: true, Context: 2, LineNumbers: true, Target: s.target()}); err != nil {
				return err
			}
		}
	}
	return s.ui.Imports(imports, cmp.Or(s.contextName, s.config.Host), f.removeRecord)
}

// applyImports goes on after a failure, since releases do not depend on each other.
func (s *session) applyImports(ctx context.Context, f *importFlags, imports []ui.Import) error {
	err := cluster.Each(imports, func(_ int, i ui.Import) error {
		_, err := i.App.Apply(ctx, i.Plan, f.apply)
		if err == nil && f.removeRecord {
			err = chart.RemoveHelmRecords(ctx, s.conn(), i.Release)
		}
		if err != nil {
			return fmt.Errorf("release %s/%s: %w", i.Release.Namespace, i.Release.Name, err)
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		return err
	}
	s.summary = append(s.summary, ui.Count(len(imports), "release")+" imported")
	return nil
}

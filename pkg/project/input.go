package project

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart"
	"github.com/deployer/deployer/pkg/source/kustomize"
)

// sources turns the apps of a file into input.
type sources struct {
	file     *file.File
	path     string
	options  Options
	progress func(string)
	// charts has one source for each app on each cluster, so that its values are evaluated once.
	charts sync.Map
	// loaded holds each chart once, whatever its values.
	loaded chart.Shared
	// lock is nil for a project that has none.
	lock *lockFile
}

func newSources(f *file.File, path string, options Options) *sources {
	return &sources{file: f, path: path, options: options, progress: serialized(options.Progress)}
}

// input returns what an app deploys. earlier are the objects of the apps that it needs.
func (s *sources) input(spec file.App, scope *values.Scope, earlier []*resources.Object) app.Input {
	var parts source.Joined
	if spec.Chart.Value != "" {
		parts = append(parts, s.chart(spec, scope))
	} else if dir := s.file.Path(spec.Kustomize); dir != "" {
		parts = append(parts, kustomize.Source{Dir: dir})
	}
	return app.Input{Source: appSource{
		Source: patched{append(parts, source.Files{Paths: lists.Map(spec.Files, s.file.Path)}), s.file, spec.Patches},
		crds:   slices.DeleteFunc(earlier, func(o *resources.Object) bool { return manifest.Kind(o) != manifest.CRD }),
		files:  slices.Concat([]string{s.path, s.file.Origin(spec.Line).File}, s.file.VarsFiles),
	}}
}

// origin returns an app's chart without its values.
func (s *sources) origin(spec file.App) *chart.Source {
	ref, _ := s.file.ChartRef(spec)
	return &chart.Source{
		Ref: ref, Repo: spec.Repo.Value, Version: spec.Version.Value, Lock: s.lock.of(s.file.WrittenName(spec)), Progress: s.progress, Shared: &s.loaded,
		Fetch: chart.FetchOptions{PlainHTTP: spec.PlainHTTP, Verify: spec.Verify, Keyring: s.file.Path(spec.Keyring)},
	}
}

// exporter is nil for an app without a chart.
func (s *sources) exporter(spec file.App) source.HelmExporter {
	if spec.Chart.Value == "" {
		return nil
	}
	return lockedExporter{s, spec}
}

// lockedExporter reads the lock itself, since an export loads the project without its sources.
type lockedExporter struct {
	*sources
	spec file.App
}

func (x lockedExporter) ForHelm(ctx context.Context, target source.Target, release *chartstate.Release, records []*resources.Object) (*source.HelmChart, error) {
	lock, err := readLock(x.path)
	if err != nil {
		return nil, err
	}
	from := x.origin(x.spec)
	from.Lock = lock.of(x.file.WrittenName(x.spec))
	return from.ForHelm(ctx, target, release, records)
}

func (s *sources) chart(spec file.App, scope *values.Scope) *chart.Source {
	from := s.origin(spec)
	from.Values, from.Regenerate, from.SkipCRDs = valuesOf(s.file, spec, scope), s.options.Regenerate, spec.SkipCRDs
	from.KubeVersion, from.APIVersions, from.SkipSchemaValidation = s.options.KubeVersion, s.options.APIVersions, spec.SkipSchemaValidation
	if slices.ContainsFunc(s.options.Apps, spec.Is) {
		from.RegenerateKeys = s.options.RegenerateKeys
	}
	shared, _ := s.charts.LoadOrStore([2]string{scope.Context, spec.ID()}, from)
	return shared.(*chart.Source)
}

// appSource tells a source of the CRDs that earlier apps bring, and counts the project's files among its input.
type appSource struct {
	source.Source
	crds  []*resources.Object
	files []string
}

func (s appSource) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	target.CRDs = slices.Concat(target.CRDs, s.crds)
	rendered, err := s.Source.Render(ctx, target)
	if err == nil {
		rendered.Paths = append(rendered.Paths, s.files...)
	}
	return rendered, err
}

// planOptions lays an app's settings under the options of the run.
func planOptions(spec file.App, options app.PlanOptions) app.PlanOptions {
	if mode := diff.Mode(spec.Mode.Value); mode != "" && options.SSA == nil && options.DiffAgainstLastApplied == nil {
		if options.SSA = new(mode == diff.SSA); mode == diff.Rebase {
			options.DiffAgainstLastApplied = new(false)
		}
	}
	options.ReleaseName = cmp.Or(options.ReleaseName, spec.ReleaseName.Value)
	options.FieldManager = cmp.Or(options.FieldManager, spec.FieldManager.Value)
	options.ForceFields, options.YieldFields = mergeFields(options.ForceFields, spec.ForceFields, options.YieldFields), mergeFields(options.YieldFields, spec.YieldFields, options.ForceFields)
	options.CreateNamespace = options.CreateNamespace || spec.CreateNamespace
	options.ReplaceImmutable = options.ReplaceImmutable || spec.ReplaceImmutable
	options.NoHooks = options.NoHooks || spec.NoHooks
	options.NoWait = options.NoWait || spec.Wait != nil && !*spec.Wait
	return options
}

// mergeFields adds an app's paths to those of the run, but for the ones of which the run says the opposite.
func mergeFields(given []string, own []file.Text, opposite []string) []string {
	return slices.Concat(given, slices.DeleteFunc(file.Strings(own), func(path string) bool { return slices.Contains(opposite, path) }))
}

func serialized(warn func(string)) func(string) {
	var mu sync.Mutex
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if warn != nil {
			warn(text)
		}
	}
}

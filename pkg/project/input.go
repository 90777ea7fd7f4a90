package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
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
	// charts has one source for all clusters with the same chart and values, which are then read and decrypted once.
	charts sync.Map
	// loaded holds each chart once, whatever its values.
	loaded chart.Shared
}

func newSources(f *file.File, path string, options Options) *sources {
	return &sources{file: f, path: path, options: options, progress: serialized(options.Progress)}
}

// input returns what an app deploys. earlier are the objects of the apps that it needs.
func (s *sources) input(spec file.App, earlier []*resources.Object) app.Input {
	var parts source.Joined
	if spec.Chart.Value != "" {
		parts = append(parts, s.chart(spec))
	} else if dir := s.file.Path(spec.Kustomize); dir != "" {
		parts = append(parts, kustomize.Source{Dir: dir})
	}
	return app.Input{Source: appSource{
		Source: kustomize.Patched{Source: append(parts, source.Files{Paths: lists.Map(spec.Files, s.file.Path)}), Patches: s.patches(spec)},
		crds:   slices.DeleteFunc(earlier, func(o *resources.Object) bool { return manifest.Kind(o) != manifest.CRD }), projectFile: s.path,
	}}
}

func (s *sources) chart(spec file.App) *chart.Source {
	ref, _ := s.file.ChartRef(spec)
	from := &chart.Source{
		Ref: ref, Repo: spec.Repo.Value, Version: spec.Version.Value, SkipCRDs: spec.SkipCRDs, SkipSchemaValidation: spec.SkipSchemaValidation,
		Fetch:  chart.FetchOptions{PlainHTTP: spec.PlainHTTP, Verify: spec.Verify, Keyring: s.file.Path(spec.Keyring)},
		Values: chart.Values{Files: lists.Map(spec.Values, s.file.Path)}, Regenerate: s.options.Regenerate, Progress: s.progress, Shared: &s.loaded,
	}
	if slices.ContainsFunc(s.options.Apps, spec.Is) {
		from.RegenerateKeys = s.options.RegenerateKeys
	}
	for _, path := range slices.Sorted(maps.Keys(spec.Set)) {
		from.Values.Settings = append(from.Values.Settings, settingsAt(path, spec.Set[path].Data)...)
	}
	key := fmt.Sprintf("%d %q %q %#v", spec.Line, []string{ref, from.Repo, from.Version, from.Fetch.Keyring}, from.Values.Files, from.Values.Settings)
	shared, _ := s.charts.LoadOrStore(key, from)
	return shared.(*chart.Source)
}

// settingsAt sets a map key by key, so that it merges with the files' values.
func settingsAt(path string, value any) (settings []chart.Setting) {
	content, _ := value.(map[string]any)
	if len(content) == 0 {
		return []chart.Setting{{Path: path, Value: value}}
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		settings = append(settings, settingsAt(path+"."+chart.EscapeKey(key), content[key])...)
	}
	return settings
}

func (s *sources) patches(spec file.App) (patches []kustomize.Patch) {
	for _, p := range spec.Patches {
		patch := kustomize.Patch{Path: s.file.Path(p.Path), Patch: p.Patch.Value, Options: new(types.PatchArgs(p.Options))}
		if t := p.Target; t != nil {
			patch.Target = &types.Selector{LabelSelector: t.LabelSelector.Value, AnnotationSelector: t.AnnotationSelector.Value}
			id := &patch.Target.ResId
			id.Group, id.Version, id.Kind, id.Name, id.Namespace = t.Group.Value, t.Version.Value, t.Kind.Value, t.Name.Value, t.Namespace.Value
		}
		patches = append(patches, patch)
	}
	return patches
}

// appSource tells a source of the CRDs that earlier apps bring, and counts the project file among its input.
type appSource struct {
	source.Source
	crds        []*resources.Object
	projectFile string
}

func (s appSource) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	target.CRDs = slices.Concat(target.CRDs, s.crds)
	rendered, err := s.Source.Render(ctx, target)
	if err == nil {
		rendered.Paths = append(rendered.Paths, s.projectFile)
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

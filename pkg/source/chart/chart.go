// Package chart renders Helm charts with Helm's SDK, and reads the records
// that Helm keeps of its releases.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/fetch"
	"github.com/deployer/deployer/pkg/source/chart/generated"
)

// Source is a chart with its values. It must not be changed or copied once it has rendered.
type Source struct {
	// Ref is a folder, a package, a URL, oci://..., REPO/NAME from Helm's list
	// of repositories, or a name in Repo.
	Ref, Repo string
	// Version is a version or a range; empty means the newest.
	Version string
	// Fetch says how the chart is downloaded and verified.
	Fetch fetch.Options

	Values Values
	// ReuseValues lays Values over those of the last deploy, and keeps that
	// deploy's defaults too unless ResetDefaults is set.
	ReuseValues, ResetDefaults bool
	// Regenerate makes the chart's random values anew, and RegenerateKeys those of some Secrets' keys, as SECRET/KEY.
	Regenerate     bool
	RegenerateKeys []string
	// SkipCRDs leaves the crds/ folders out.
	SkipCRDs bool

	// KubeVersion and APIVersions describe the cluster for a render that has none.
	KubeVersion string
	APIVersions []string

	// Progress, if set, hears of downloads.
	Progress func(string)
	// Shared, if set, holds the charts that other Sources have loaded.
	Shared *Shared

	// Stdin can be read only once, and a range must mean the same version for every target.
	once     sync.Once
	warnings []string
	values   userValues
	chart    *loadedChart
	err      error
}

// Preload reads the chart and the values. Render reports what fails.
func (s *Source) Preload(ctx context.Context) {
	s.once.Do(func() { s.err = s.load(ctx) })
}

// Render renders the chart so that the same input gives the same objects as last time.
func (s *Source) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	if s.Preload(ctx); s.err != nil {
		return nil, redact.New(s.values.decrypted).Error(s.err)
	}
	for _, warning := range s.warnings {
		target.Warn(warning)
	}
	if len(validation.IsDNS1123Subdomain(target.App)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of a chart's release", target.App)
	}
	var last *source.Release
	var unreadable error
	if target.Last != nil {
		last, unreadable = target.Last()
	}
	// A user who may not read Secrets can still deploy a chart that has nothing to record.
	denied := errors.Is(unreadable, source.ErrDenied)
	if unreadable != nil && (s.ReuseValues || !denied && !s.Regenerate) {
		return nil, unreadable
	}
	values := s.valuesAfter(last)
	rendered, err := s.render(ctx, target, values, last)
	if err != nil {
		return nil, redact.New(slices.Concat(values.decrypted, generated.Secrets(cmp.Or(last, &source.Release{}).Calls))).Error(err)
	}
	if denied && rendered.Release.Essential() {
		return nil, fmt.Errorf("chart %s has random values or times, which are recorded in Secrets, and %w", s.chart.Name(), unreadable)
	}
	return rendered, nil
}

// valuesAfter returns the values for the deploy that follows a release.
func (s *Source) valuesAfter(last *source.Release) userValues {
	if !s.ReuseValues || last == nil {
		return s.values
	}
	reused := slices.DeleteFunc(slices.Clone(last.Decrypted), func(v redact.Value) bool { return slices.Contains(s.values.decrypted, v) })
	return userValues{
		values:    loader.MergeMaps(last.Values, s.values.values),
		decrypted: slices.Concat(s.values.decrypted, reused),
	}
}

func (s *Source) render(ctx context.Context, target source.Target, values userValues, last *source.Release) (*source.Rendered, error) {
	r, err := s.newRenderer(ctx, target, values, last)
	if err != nil {
		return nil, err
	}
	var rendered *source.Rendered
	// A value that has since been encrypted needs a render to find its fields.
	if !s.Regenerate && len(s.RegenerateKeys) == 0 && last != nil && slices.Equal(last.Decrypted, values.decrypted) {
		rendered = r.reuseOutput(ctx, last)
	}
	if rendered == nil {
		if err := r.checkValues(); err != nil {
			return nil, err
		}
		if rendered, err = r.renderStable(ctx, last, source.Regenerate{All: s.Regenerate, Keys: s.RegenerateKeys}); err != nil {
			return nil, err
		}
	}
	rendered.Secrets = slices.Concat(rendered.Secrets, generated.Secrets(rendered.Release.Calls), values.decrypted)
	if err := errors.Join(r.checkFiles(rendered.Objects), r.maskDependents(ctx, rendered, last)); err != nil {
		return nil, err
	}
	rendered.Paths = s.paths()
	if last != nil && len(last.Values) > 0 && len(r.values.values) == 0 {
		rendered.Remarks = append(rendered.Remarks, "the last deploy was given values and this one has none; --reuse-values keeps them")
	}
	if !s.SkipCRDs {
		r.addCRDs(rendered)
	}
	return rendered, nil
}

// paths names what may be a local file or folder.
func (s *Source) paths() []string {
	paths := s.Values.Inputs()
	if s.Repo == "" {
		paths = append([]string{s.Ref}, paths...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "-" || fetch.IsURL(path) })
}

func (s *Source) load(ctx context.Context) (err error) {
	f := fetch.Client{Progress: s.Progress}
	if s.values, err = s.Values.merge(ctx, f); err != nil {
		return err
	}
	if s.chart, err = s.Shared.load(ctx, f, fetch.Request{Ref: s.Ref, Repo: s.Repo, Version: s.Version, Options: s.Fetch}); err != nil {
		return fmt.Errorf("chart %s: %w", fetch.WithoutCredentials(s.Ref), err)
	}
	var defaults []redact.Value
	s.chart, defaults, err = s.chart.withDecryptedDefaults(ctx)
	if s.values.decrypted = append(s.values.decrypted, defaults...); err != nil {
		return err
	}
	s.warnings = slices.Concat(s.chart.warnings, unknownValues(s.chart.Chart, s.values.values))
	return nil
}

func (s *Source) newRenderer(ctx context.Context, target source.Target, values userValues, last *source.Release) (*renderer, error) {
	r := &renderer{target: target, chart: copyChart(s.chart.Chart), folder: s.chart.folder, files: s.chart.files, values: values}
	if s.ReuseValues && !s.ResetDefaults && last != nil {
		r.chart.Values = loader.MergeMaps(r.chart.Values, runtime.DeepCopyJSON(last.Defaults))
	}
	if err := chartutil.ProcessDependencies(r.chart, runtime.DeepCopyJSON(r.values.values)); err != nil {
		return nil, fmt.Errorf("chart %s: %w", r.chart.Name(), err)
	}
	r.origin = describe(r.chart.Metadata)
	r.origin.Ref, r.origin.Repo = fetch.WithoutCredentials(s.Ref), fetch.WithoutCredentials(s.Repo)

	var err error
	if r.crds, err = readCRDs(ctx, r.chart, r.folder); err != nil {
		return nil, err
	}
	upcoming := target.CRDs
	// Helm installs crds/ before it asks what the cluster serves.
	if target.Cluster != nil && !s.SkipCRDs {
		upcoming = slices.Concat(r.crds, upcoming)
	}
	if r.capabilities, err = s.capabilities(ctx, target.Cluster, upcoming); err != nil {
		return nil, err
	}
	r.live = newLiveObjects(target.Cluster, target.Namespace)
	r.live.foresee = target.Foresee
	return r, nil
}

func describe(metadata *helmchart.Metadata) source.Chart {
	return source.Chart{Name: metadata.Name, Version: metadata.Version, AppVersion: metadata.AppVersion}
}

// copyChart copies what Helm changes when it applies aliases, conditions and imported values.
func copyChart(original *helmchart.Chart) *helmchart.Chart {
	copied, metadata := *original, *original.Metadata
	copied.Metadata, metadata.Dependencies = &metadata, nil
	for _, dependency := range original.Metadata.Dependencies {
		metadata.Dependencies = append(metadata.Dependencies, new(*dependency))
	}
	copied.Values = runtime.DeepCopyJSON(original.Values)
	copied.SetDependencies()
	// Helm loads subcharts in no order, and of two that bring the same CRD the first wins.
	byName := func(a, b *helmchart.Chart) int { return cmp.Compare(a.Name(), b.Name()) }
	for _, subchart := range slices.SortedStableFunc(slices.Values(original.Dependencies()), byName) {
		copied.AddDependency(copyChart(subchart))
	}
	return &copied
}

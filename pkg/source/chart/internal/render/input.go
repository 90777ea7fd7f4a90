// Package render runs a chart's templates with Helm's engine, within limits and so that random values, times and
// lookups repeat.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// Input is a chart with its values. The other fields are those of chart.Source.
type Input struct {
	Chart  *Chart
	Values Values

	Ref, Repo, KubeVersion               string
	ReuseValues, ResetDefaults, SkipCRDs bool
	Regenerate, SkipSchemaValidation     bool
	RegenerateKeys, APIVersions          []string
}

// Values are a user's, merged.
type Values struct {
	Given map[string]any
	// Decrypted holds those that came encrypted.
	Decrypted []redact.Value
	// Others has, for a text that is secret only in part, what it would be with other secrets.
	Others map[string]string
}

// Render renders the chart so that the same input gives the same objects as last time.
func (in *Input) Render(ctx context.Context, target source.Target) (*source.Rendered, error) {
	if len(validation.IsDNS1123Subdomain(target.App)) > 0 {
		return nil, fmt.Errorf("%q cannot be the name of a chart's release", target.App)
	}
	var last *chartstate.Release
	var unreadable error
	if target.Last != nil {
		last, unreadable = target.Last()
	}
	// A user who may not read Secrets can still deploy a chart that has nothing to record.
	denied := errors.Is(unreadable, chartstate.ErrDenied)
	if unreadable != nil && (in.ReuseValues || !denied && !in.Regenerate) {
		return nil, unreadable
	}
	values := in.valuesAfter(last)
	rendered, err := in.render(ctx, target, values, last)
	if err != nil {
		return nil, redact.New(slices.Concat(values.Decrypted, generated.Secrets(cmp.Or(last, &chartstate.Release{}).Calls))).Error(err)
	}
	if denied && rendered.Release.Essential() {
		return nil, fmt.Errorf("chart %s has random values or times, which are recorded in Secrets, and %w", in.Chart.Name(), unreadable)
	}
	return rendered, nil
}

// valuesAfter returns the values for the deploy that follows a release.
func (in *Input) valuesAfter(last *chartstate.Release) Values {
	if !in.ReuseValues || last == nil {
		return in.Values
	}
	reused := slices.DeleteFunc(slices.Clone(last.Decrypted), func(v redact.Value) bool { return slices.Contains(in.Values.Decrypted, v) })
	return Values{
		Given:     loader.MergeMaps(last.Values, in.Values.Given),
		Decrypted: slices.Concat(in.Values.Decrypted, reused),
		Others:    in.Values.Others,
	}
}

func (in *Input) render(ctx context.Context, target source.Target, values Values, last *chartstate.Release) (*source.Rendered, error) {
	r, err := in.newRenderer(ctx, target, values, last)
	if err != nil {
		return nil, err
	}
	var rendered *source.Rendered
	// A value that has since been encrypted needs a render to find its fields.
	if !in.Regenerate && len(in.RegenerateKeys) == 0 && last != nil && slices.Equal(last.Decrypted, values.Decrypted) {
		rendered = r.reuseOutput(ctx, last)
	}
	if rendered == nil {
		if rendered, err = r.renderStable(ctx, last, chartstate.Regenerate{All: in.Regenerate, Keys: in.RegenerateKeys}); err != nil {
			return nil, err
		}
	}
	rendered.Release.Namespace = target.Namespace
	rendered.Secrets = slices.Concat(rendered.Secrets, generated.Secrets(rendered.Release.Calls), values.Decrypted)
	if err := errors.Join(r.checkFiles(rendered.Objects), r.maskDependents(ctx, rendered, last)); err != nil {
		return nil, err
	}
	if last != nil && len(last.Values) > 0 && len(r.values.Given) == 0 {
		rendered.Remarks = append(rendered.Remarks, "the last deploy was given values and this one has none; "+option.ReuseValues.String()+" keeps them")
	}
	if !in.SkipCRDs {
		r.addCRDs(rendered)
	}
	return rendered, nil
}

func (in *Input) newRenderer(ctx context.Context, target source.Target, values Values, last *chartstate.Release) (*renderer, error) {
	r := &renderer{target: target, chart: copyChart(in.Chart.Chart), folder: in.Chart.folder, files: in.Chart.files, values: values, skipSchema: in.SkipSchemaValidation}
	if in.ReuseValues && !in.ResetDefaults && last != nil {
		r.chart.Values = loader.MergeMaps(r.chart.Values, runtime.DeepCopyJSON(last.Defaults))
	}
	if err := chartutil.ProcessDependencies(r.chart, runtime.DeepCopyJSON(r.values.Given)); err != nil {
		return nil, fmt.Errorf("chart %s: %w", r.chart.Name(), err)
	}
	r.origin = describe(r.chart.Metadata)
	r.origin.Ref, r.origin.Repo = fetch.WithoutCredentials(in.Ref), fetch.WithoutCredentials(in.Repo)

	r.reads = sync.OnceValue(r.findReleaseReads)
	r.live = &liveObjects{target: target, read: &memo.Map[cluster.Ref, []*resources.Object]{}, managers: &sync.Map{}}

	var reading errgroup.Group
	if last != nil && last.Output != nil {
		reading.Go(func() error { r.live.readAhead(ctx, last.Output.Queries); return nil })
	}
	reading.Go(func() (err error) { r.capabilities, err = in.capabilities(ctx, target.Cluster); return err })
	var err error
	r.crds, err = readCRDs(ctx, r.chart, r.folder)
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return nil, err
	}
	// Helm installs crds/ before it asks what the cluster serves.
	if target.Cluster != nil && !in.SkipCRDs {
		addServed(r.capabilities, r.crds)
	}
	addServed(r.capabilities, target.CRDs)
	return r, nil
}

func describe(metadata *helmchart.Metadata) chartstate.Chart {
	return chartstate.Chart{Name: metadata.Name, Version: metadata.Version, AppVersion: metadata.AppVersion}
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

package project

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/source/chart"
)

// AppValues are the values of one app on one cluster.
type AppValues struct {
	Context string
	App     app.Ref
	// Chart, Repo and Version say which chart gets them.
	Chart, Repo, Version string
	*chart.Merged
}

// Values returns what the project gives the chart of each chosen app that has one. It asks no cluster, and
// needs no chart. Secret values are masked unless showSecrets is set.
func Values(ctx context.Context, path string, options Options, showSecrets bool) (all []AppValues, _ error) {
	options.SkipSources = false
	c, err := choose(ctx, path, options)
	if err != nil {
		return nil, err
	}
	var given []chart.Values
	for _, cluster := range c.clusters {
		for _, spec := range c.apps(cluster) {
			if c.hasContext(cluster) && spec.Chart.Value != "" {
				c.file.CheckPaths(file.App{Values: spec.Values})
				ref, _ := c.file.ChartRef(spec)
				all = append(all, AppValues{Context: cluster.Context.Value, App: refOf(spec), Chart: ref, Repo: spec.Repo.Value, Version: spec.Version.Value})
				given = append(given, valuesOf(c.file, spec, cluster.ScopeOf(spec)))
			}
		}
	}
	if err := c.file.Err(); err != nil {
		return nil, err
	}
	for i := range all {
		if all[i].Merged, err = given[i].Merge(ctx, showSecrets); err != nil {
			return nil, fmt.Errorf("app %s on %s: %w", all[i].App.Name, all[i].Context, err)
		}
	}
	return all, nil
}

// valuesOf returns an app's values, and then its set.
func valuesOf(f *file.File, spec file.App, shared *values.Scope) chart.Values {
	scope := *shared
	scope.Release = &values.Release{
		Name: cmp.Or(spec.ReleaseName.Value, spec.Name.Value), Namespace: refOf(spec).Namespace, Labels: labelsOf(spec),
		Chart: spec.Chart.Value, ChartVersion: spec.Version.Value, KubeContext: scope.Context,
	}
	layers := values.Layers{Scope: &scope, Loader: &f.Loader}
	for _, entry := range f.ValuesOf(spec) {
		layer := values.Layer{File: f.Path(entry.Path), Dir: f.Dir(entry.Path.Line)}
		if inline := entry.Inline; inline.Line != 0 {
			layer.Value, layer.Dir = values.ForChart(inline.Data, true), f.Dir(inline.Line)
			layer.Origin = func(path values.Path) values.Origin { return f.Origin(inline.LineAt(path)) }
		}
		layers.List = append(layers.List, layer)
	}
	for _, path := range slices.Sorted(maps.Keys(spec.Set)) {
		set := spec.Set[path]
		origin := func(values.Path) values.Origin { return f.Origin(set.Line) }
		layers.List = append(layers.List, byKey(values.Layer{Path: path, Value: values.ForChart(set.Data, false), Origin: origin, Dir: f.Dir(set.Line)})...)
	}
	return chart.Values{Layers: layers}
}

// byKey sets a map key by key, so that it merges with the files' values.
func byKey(whole values.Layer) (layers []values.Layer) {
	content, _ := whole.Value.(map[string]any)
	if len(content) == 0 {
		return []values.Layer{whole}
	}
	for _, key := range slices.Sorted(maps.Keys(content)) {
		part := whole
		part.Path, part.Value = whole.Path+"."+chart.EscapeKey(key), content[key]
		layers = append(layers, byKey(part)...)
	}
	return layers
}

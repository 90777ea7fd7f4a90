// Package project reads a deployer.yaml into the set of apps that it names for one environment.
// Package appset plans and applies that set.
package project

import (
	"cmp"
	"context"
	"fmt"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/project/internal/file"
	"github.com/deployer/deployer/pkg/resources"
)

// Options choose the part of a project to work on.
type Options struct {
	Environment string
	// Apps and Contexts narrow it, unless they are empty. An app is NAME or NAMESPACE/NAME.
	Apps, Contexts []string
	// Labels narrow it to the apps that any of these label selectors matches, such as tier=data,team!=shop.
	Labels []string
	// Vars set variables over those of the file. Each is NAME=VALUE.
	Vars []string
	// IncludeNeeds adds to Apps those that they need, directly or not. SkipApps are then left out.
	IncludeNeeds bool
	SkipApps     []string
	// Kubeconfig may be nil for work that needs no cluster.
	Kubeconfig *Kubeconfig
	// SkipSources lets the apps' files be missing, and files of variables stay encrypted, for work that renders nothing.
	SkipSources bool
	// AllowTodo lets apps have a todo, for work that only renders.
	AllowTodo bool
	// Regenerate makes the charts' random values anew, and RegenerateKeys some of them, as SECRET/KEY, in the one app of Apps.
	Regenerate     bool
	RegenerateKeys []string
	// UpdateLock makes Lock move each chart to the newest version in its range.
	UpdateLock bool
	// KubeVersion and APIVersions describe the cluster to the charts, for a render that has none.
	KubeVersion string
	APIVersions []string
	// Warn and Progress, which hears of downloads, may be nil. Neither is called concurrently.
	Warn, Progress func(string)
}

// Load is LoadContext that cannot be cancelled.
func Load(path string, options Options) (*Project, error) {
	return LoadContext(context.Background(), path, options)
}

// LoadContext reads a project file with its files of variables, and asks no cluster. Its error lists every
// mistake with its line.
func LoadContext(ctx context.Context, path string, options Options) (*Project, error) {
	if len(options.RegenerateKeys) > 0 && len(options.Apps) != 1 {
		return nil, fmt.Errorf("%s needs the one app that has the Secret: name it with %s", option.RegenerateKeys, option.Apps)
	}
	c, err := choose(ctx, path, options)
	if err != nil {
		return nil, err
	}
	set := &appset.Set{
		Name: c.file.Name.Value, Environment: options.Environment, Instance: c.instance, Warn: options.Warn,
		Narrowed: len(options.Apps)+len(options.SkipApps)+len(options.Labels) > 0,
	}
	from := newSources(c.file, path, options)
	if !options.SkipSources {
		if from.lock, err = readLock(path); err != nil {
			return nil, err
		}
	}
	for _, resolved := range c.clusters {
		if !c.hasContext(resolved) {
			for _, spec := range resolved.Apps {
				set.Elsewhere = append(set.Elsewhere, spec.ID())
			}
			continue
		}
		cluster := clusterOf(c.file, resolved)
		for _, spec := range resolved.Apps {
			cluster.All = append(cluster.All, appOf(spec, resolved, from))
		}
		for _, spec := range c.apps(resolved) {
			cluster.Apps = append(cluster.Apps, refOf(spec))
			if !options.SkipSources {
				c.file.CheckPaths(spec)
			}
			if !options.SkipSources && !options.AllowTodo {
				c.file.CheckTodo(spec)
			}
		}
		set.Clusters = append(set.Clusters, cluster)
	}
	if err := c.file.Err(); err != nil {
		return nil, err
	}
	return set, options.Kubeconfig.Open(set.Clusters)
}

func clusterOf(f *file.File, resolved file.Resolved) *Cluster {
	return &Cluster{Context: resolved.Context.Value, Wave: resolved.Wave, UID: resolved.ID.Value, UIDSource: f.At(resolved.ID.Line)}
}

func appOf(spec file.App, on file.Resolved, from *sources) *appset.App {
	return &appset.App{
		Ref: refOf(spec), Needs: file.AllNeeds(on.Apps, spec), Chart: from.exporter(spec),
		Input: func(earlier []*resources.Object) app.Input { return from.input(spec, on.ScopeOf(spec), earlier) },
		Preload: func(ctx context.Context) {
			if spec.Chart.Value != "" {
				from.chart(spec, on.ScopeOf(spec)).Preload(ctx)
			}
		},
		Options: func(options app.PlanOptions) app.PlanOptions { return planOptions(spec, options) },
		Settings: appset.Settings{
			WaitTimeout: spec.WaitTimeout.Duration, LockTimeout: spec.LockTimeout.Duration, HistoryMax: spec.HistoryMax, RollbackOnFailure: spec.RollbackOnFailure,
			FailAfter: spec.FailAfter.Duration,
		},
	}
}

func refOf(spec file.App) app.Ref {
	return app.Ref{Name: spec.Name.Value, Namespace: cmp.Or(spec.Namespace.Value, "default"), StateNamespace: spec.StateNamespace()}
}

// Schema returns the JSON Schema of a project file, for editors.
func Schema() ([]byte, error) { return file.Schema() }

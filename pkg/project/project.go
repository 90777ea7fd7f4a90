// Package project reads a deployer.yaml into the set of apps that it names for one environment.
// Package appset plans and applies that set.
package project

import (
	"cmp"
	"fmt"
	"slices"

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
	// IncludeNeeds adds to Apps those that they need, directly or not. SkipApps are then left out.
	IncludeNeeds bool
	SkipApps     []string
	// Kubeconfig may be nil for work that needs no cluster.
	Kubeconfig *Kubeconfig
	// SkipSources lets the apps' files be missing, for work that renders nothing.
	SkipSources bool
	// Regenerate makes the charts' random values anew, and RegenerateKeys some of them, as SECRET/KEY, in the one app of Apps.
	Regenerate     bool
	RegenerateKeys []string
	// Warn and Progress, which hears of downloads, may be nil. Neither is called concurrently.
	Warn, Progress func(string)
}

// Load reads a project file, and sends no request. Its error lists every
// mistake with its line.
func Load(path string, options Options) (*Project, error) {
	if len(options.RegenerateKeys) > 0 && len(options.Apps) != 1 {
		return nil, fmt.Errorf("%s needs the one app that has the Secret: name it with %s", option.RegenerateKeys, option.Apps)
	}
	f, err := file.Read(path)
	if err != nil {
		return nil, err
	}
	set := &appset.Set{Name: f.Name.Value, Environment: options.Environment, Narrowed: len(options.Apps)+len(options.SkipApps) > 0, Warn: options.Warn}
	clusters, from := f.Resolve(options.Environment), newSources(f, path, options)
	checkChoice(f, clusters, options)
	for _, resolved := range clusters {
		if len(options.Contexts) == 0 || slices.Contains(options.Contexts, resolved.Context.Value) {
			set.Clusters = append(set.Clusters, clusterOf(f, resolved, from, options))
			continue
		}
		for _, spec := range resolved.Apps {
			set.Elsewhere = append(set.Elsewhere, spec.ID())
		}
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return set, options.Kubeconfig.Open(set.Clusters)
}

func checkChoice(f *file.File, clusters []file.Resolved, options Options) {
	if len(clusters) == 0 {
		return
	}
	var contexts []string
	var apps []file.App
	for _, cluster := range clusters {
		contexts, apps = append(contexts, cluster.Context.Value), append(apps, cluster.Apps...)
	}
	for _, context := range options.Contexts {
		if !slices.Contains(contexts, context) {
			f.Unknown(f.Environments[options.Environment].Line, "context", context, contexts)
		}
	}
	for _, name := range slices.Concat(options.Apps, options.SkipApps) {
		f.CheckApp(file.Text{Value: name}, apps, options.Environment)
	}
}

func clusterOf(f *file.File, resolved file.Resolved, from *sources, options Options) *Cluster {
	context := resolved.Context
	if known := options.Kubeconfig; known != nil && context.Usable() && !slices.Contains(known.Contexts, context.Value) {
		f.Unknown(context.Line, "kubeconfig context", context.Value, known.Contexts)
	}
	c := &Cluster{Context: context.Value, Wave: resolved.Wave, UID: resolved.ID.Value, UIDSource: f.At(resolved.ID.Line)}
	wanted := slices.Clone(options.Apps)
	for _, spec := range resolved.Apps {
		if options.IncludeNeeds && slices.ContainsFunc(options.Apps, spec.Is) {
			wanted = append(wanted, file.AllNeeds(resolved.Apps, spec)...)
		}
	}
	for _, spec := range resolved.Apps {
		c.All = append(c.All, appOf(spec, file.AllNeeds(resolved.Apps, spec), from))
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, spec.Is) || slices.ContainsFunc(options.SkipApps, spec.Is) {
			continue
		}
		c.Apps = append(c.Apps, refOf(spec))
		if !options.SkipSources {
			f.CheckPaths(spec)
		}
	}
	return c
}

func appOf(spec file.App, needs []string, from *sources) *appset.App {
	return &appset.App{
		Ref: refOf(spec), Needs: needs,
		Input:   func(earlier []*resources.Object) app.Input { return from.input(spec, earlier) },
		Options: func(options app.PlanOptions) app.PlanOptions { return planOptions(spec, options) },
		Settings: appset.Settings{
			WaitTimeout: spec.WaitTimeout.Duration, LockTimeout: spec.LockTimeout.Duration, HistoryMax: spec.HistoryMax, RollbackOnFailure: spec.RollbackOnFailure,
		},
	}
}

func refOf(spec file.App) app.Ref {
	return app.Ref{Name: spec.Name.Value, Namespace: cmp.Or(spec.Namespace.Value, "default"), StateNamespace: spec.StateNamespace()}
}

// Names are what a project file defines.
type Names struct{ Environments, Contexts, Apps, Charts []string }

// ReadNames returns the environments of a file, and the contexts, apps and charts of
// one of them, whatever mistakes the file has.
func ReadNames(path, environment string) (Names, error) {
	f, err := file.Read(path)
	if err != nil {
		return Names{}, err
	}
	names := Names{Environments: f.EnvironmentNames()}
	for _, cluster := range f.Resolve(environment) {
		names.Contexts = append(names.Contexts, cluster.Context.Value)
		for _, spec := range cluster.Apps {
			if !slices.Contains(names.Apps, spec.Name.Value) {
				names.Apps = append(names.Apps, spec.Name.Value)
			}
			if chart := spec.Chart.Value; chart != "" && !slices.Contains(names.Charts, chart) {
				names.Charts = append(names.Charts, chart)
			}
		}
	}
	return names, nil
}

// Schema returns the JSON Schema of a project file, for editors.
func Schema() ([]byte, error) { return file.Schema() }

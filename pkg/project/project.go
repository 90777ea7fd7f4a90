// Package project deploys the apps that a deployer.yaml names to the clusters
// of one environment, with one plan for all of them.
//
// As in package app, a Plan method never writes, and Apply prints nothing.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/project/internal/file"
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

// Kubeconfig leads from contexts to clusters.
type Kubeconfig struct {
	Contexts []string
	// Connect is called once for each context that is used, and never concurrently.
	Connect func(context string) (*connection.Connection, error)
}

// Project is one environment of a project file. It makes one plan at a time.
type Project struct {
	Name, Environment string
	// Clusters are the chosen ones, in the order of their waves.
	Clusters []*Cluster

	file *file.File
	// unchosen are the environment's other clusters.
	unchosen []file.Resolved
	// narrowed means that apps were chosen by name.
	narrowed bool
	warn     func(string)
	sources  *sources
}

// Cluster is a cluster of the environment.
type Cluster struct {
	Context string
	Wave    int
	// Apps are the chosen ones, in the order of the file.
	Apps []app.Ref

	conn *connection.Connection
	// id is the UID of its kube-system Namespace, or its address where the user
	// may not read that. Two contexts can lead to one cluster.
	id string
	// statedID is the UID that kube-system must have, and statedAt who says so.
	statedID, statedAt string
	// specs are all of its apps, and chosen those of Apps.
	specs, chosen []file.App
	// members are the ids of the apps there that have the project's labels, once leftApps has listed them.
	members sets.Set[string]
}

// Load reads a project file, and sends no request. Its error lists every
// mistake with its line.
func Load(path string, options Options) (*Project, error) {
	if len(options.RegenerateKeys) > 0 && len(options.Apps) != 1 {
		return nil, errors.New("--regenerate-key needs the one app that has the Secret: name it with -a")
	}
	f, err := file.Read(path)
	if err != nil {
		return nil, err
	}
	p := &Project{Name: f.Name.Value, Environment: options.Environment, file: f, narrowed: len(options.Apps)+len(options.SkipApps) > 0, warn: serialized(options.Warn), sources: newSources(f, path, options)}
	clusters := f.Resolve(options.Environment)
	p.checkChoice(clusters, options)
	for _, resolved := range clusters {
		if len(options.Contexts) > 0 && !slices.Contains(options.Contexts, resolved.Context.Value) {
			p.unchosen = append(p.unchosen, resolved)
		} else {
			p.Clusters = append(p.Clusters, p.choose(resolved, options))
		}
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return p, options.Kubeconfig.connect(p.Clusters)
}

func (p *Project) checkChoice(clusters []file.Resolved, options Options) {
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
			p.file.Unknown(p.file.Environments[p.Environment].Line, "context", context, contexts)
		}
	}
	for _, name := range slices.Concat(options.Apps, options.SkipApps) {
		p.file.CheckApp(file.Text{Value: name}, apps, p.Environment)
	}
}

func (p *Project) choose(resolved file.Resolved, options Options) *Cluster {
	context := resolved.Context
	if known := options.Kubeconfig; known != nil && context.Usable() && !slices.Contains(known.Contexts, context.Value) {
		p.file.Unknown(context.Line, "kubeconfig context", context.Value, known.Contexts)
	}
	c := &Cluster{Context: context.Value, Wave: resolved.Wave, specs: resolved.Apps, statedID: resolved.ID.Value, statedAt: p.file.At(resolved.ID.Line)}
	wanted := slices.Clone(options.Apps)
	for _, spec := range resolved.Apps {
		if options.IncludeNeeds && slices.ContainsFunc(options.Apps, spec.Is) {
			wanted = append(wanted, file.AllNeeds(resolved.Apps, spec)...)
		}
	}
	for _, spec := range resolved.Apps {
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, spec.Is) || slices.ContainsFunc(options.SkipApps, spec.Is) {
			continue
		}
		c.chosen, c.Apps = append(c.chosen, spec), append(c.Apps, refOf(spec))
		if !options.SkipSources {
			p.file.CheckPaths(spec)
		}
	}
	return c
}

func (k *Kubeconfig) connect(clusters []*Cluster) (err error) {
	if k == nil {
		return nil
	}
	for _, c := range clusters {
		if c.conn, err = k.Connect(c.Context); err != nil {
			return fmt.Errorf("context %s: %w", c.Context, err)
		}
	}
	return nil
}

func refOf(spec file.App) app.Ref {
	return app.Ref{Name: spec.Name.Value, Namespace: cmp.Or(spec.Namespace.Value, "default"), StateNamespace: spec.StateNamespace()}
}

// idOf tells an app from all others on its cluster.
func idOf(ref app.Ref) string { return ref.StateNamespace + "/" + ref.Name }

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

// Names are what a project file defines.
type Names struct{ Environments, Contexts, Apps []string }

// ReadNames returns the environments of a file, and the contexts and apps of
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
		}
	}
	return names, nil
}

// Schema returns the JSON Schema of a project file, for editors.
func Schema() ([]byte, error) { return file.Schema() }

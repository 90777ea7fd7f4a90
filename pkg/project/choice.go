package project

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/project/internal/file"
)

// choice is an environment of a file, and the options that narrow it. Its mistakes collect in the file.
type choice struct {
	Options
	file      *file.File
	instance  string
	clusters  []file.Resolved
	selectors []labels.Selector
}

func open(path string, options Options) (*choice, error) {
	f, err := file.Read(path)
	if err != nil {
		return nil, err
	}
	f.SecretsOptional = options.SkipSources
	return &choice{Options: options, file: f}, f.Override(options.Vars)
}

func choose(ctx context.Context, path string, options Options) (*choice, error) {
	c, err := open(path, options)
	if err != nil {
		return nil, err
	}
	for _, text := range options.Labels {
		selector, err := labels.Parse(text)
		// An empty one, as from an unset shell variable, would choose every app.
		if err != nil || selector.Empty() {
			return nil, fmt.Errorf("%s %q: expected KEY=VALUE or KEY!=VALUE, or several with commas", option.Labels, text)
		}
		c.selectors = append(c.selectors, selector)
	}
	if c.instance, c.clusters = c.file.Resolve(ctx, options.Environment); len(c.clusters) > 0 {
		c.checkContexts()
		c.checkApps()
	}
	return c, context.Cause(ctx)
}

func (c *choice) checkContexts() {
	var contexts []string
	for _, cluster := range c.clusters {
		context := cluster.Context
		contexts = append(contexts, context.Value)
		if known := c.Kubeconfig; known != nil && c.hasContext(cluster) && context.Usable() && !slices.Contains(known.Contexts, context.Value) {
			c.file.Unknown(context.Line, "kubeconfig context", context.Value, known.Contexts)
		}
	}
	for _, context := range c.Contexts {
		if !slices.Contains(contexts, context) {
			c.file.Unknown(c.file.Environments[c.Environment].Line, "context", context, contexts)
		}
	}
}

func (c *choice) checkApps() {
	var apps []file.App
	for _, cluster := range c.clusters {
		apps = append(apps, cluster.Apps...)
	}
	for _, name := range slices.Concat(c.Apps, c.SkipApps) {
		c.file.CheckApp(file.Text{Value: name}, apps, c.Environment)
	}
	if len(c.Labels) > 0 && !slices.ContainsFunc(apps, c.isWanted) {
		c.file.Addf(0, "%s %s chooses no app of the environment %s", option.Labels, strings.Join(c.Labels, " or "), c.Environment)
	}
}

func (c *choice) hasContext(cluster file.Resolved) bool {
	return len(c.Contexts) == 0 || slices.Contains(c.Contexts, cluster.Context.Value)
}

func (c *choice) isNamed(spec file.App) bool {
	return len(c.Apps) == 0 || slices.ContainsFunc(c.Apps, spec.Is)
}

func (c *choice) isWanted(spec file.App) bool {
	matches := func(selector labels.Selector) bool { return selector.Matches(labelsOf(spec)) }
	return c.isNamed(spec) && (len(c.selectors) == 0 || slices.ContainsFunc(c.selectors, matches))
}

// apps returns the chosen apps of a cluster.
func (c *choice) apps(cluster file.Resolved) []file.App {
	var needed []string
	for _, spec := range cluster.Apps {
		if c.IncludeNeeds && c.isWanted(spec) {
			needed = append(needed, file.AllNeeds(cluster.Apps, spec)...)
		}
	}
	return slices.DeleteFunc(slices.Clone(cluster.Apps), func(spec file.App) bool {
		return !c.isWanted(spec) && !slices.Contains(needed, spec.ID()) || slices.ContainsFunc(c.SkipApps, spec.Is)
	})
}

// labelsOf returns an app's labels, and the three that helmfile gives every release unless the app has them.
func labelsOf(spec file.App) labels.Set {
	all := labels.Set{"name": spec.Name.Value, "namespace": refOf(spec).Namespace, "chart": spec.Chart.Value[strings.LastIndex(spec.Chart.Value, "/")+1:]}
	for key, value := range spec.Labels {
		all[key] = value.Value
	}
	return all
}

package scaffold

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/values"
)

// addDefaults takes the settings that all apps share out of them.
func (c *conversion) addDefaults(apps []map[string]any) {
	defaults := &mapping{node: &yaml.Node{Kind: yaml.MappingNode}}
	for _, key := range appKeys[len(appKeys)-5:] {
		if c.built || len(apps) < 2 || slices.ContainsFunc(apps, func(app map[string]any) bool { return app[key] == nil || app[key] != apps[0][key] }) {
			continue
		}
		defaults.set(key, apps[0][key])
		for _, app := range apps {
			delete(app, key)
		}
	}
	if len(defaults.node.Content) > 0 {
		content := c.root.node.Content
		c.root.node.Content = slices.Insert(content, slices.Index(content, c.apps)-1, nodeOf("defaults"), defaults.node)
	}
}

func (c *conversion) addMerged(group []*entry, fields map[string]any) {
	app := &mapping{c.Draft, group[0].name + ": ", &yaml.Node{Kind: yaml.MappingNode}}
	for _, key := range appKeys {
		if value, found := fields[key]; found {
			app.set(key, compact(key, nodeOf(value)))
		}
	}
	var notes []string
	for _, one := range group {
		notes = appendNew(notes, one.notes...)
	}
	for _, note := range notes {
		app.mark("%s", note)
	}
	where := ""
	if fields["environments"] != nil {
		where = fmt.Sprint(" in ", fields["environments"])
	}
	for _, text := range group[0].todo {
		c.Blocked = append(c.Blocked, group[0].name+where+": "+text)
	}
	if last := len(c.apps.Content) - 1; last < 0 || c.apps.Content[last].Content[1].Value != group[0].name {
		c.Apps++
	}
	c.apps.Content = append(c.apps.Content, app.node)
}

// compact puts lists of names, and each optional file, on one line.
func compact(key string, node *yaml.Node) *yaml.Node {
	if key == "needs" || key == "environments" {
		node.Style = yaml.FlowStyle
	}
	for _, item := range node.Content {
		if parts := item.Content; item.Kind == yaml.MappingNode && len(parts) == 4 && parts[0].Value == "optional" {
			item.Style, item.Content = yaml.FlowStyle, slices.Concat(parts[2:], parts[:2])
		}
	}
	return node
}

func (c *conversion) addClusters(e *environment) {
	whole, clusters, vars := &mapping{node: &yaml.Node{Kind: yaml.MappingNode}}, &yaml.Node{Kind: yaml.SequenceNode}, e.vars
	for _, t := range e.clusters {
		cluster := &mapping{c.Draft, "environment " + e.name + ": ", &yaml.Node{Kind: yaml.MappingNode}}
		if cluster.set("context", t.written); !t.named {
			cluster.mark("the helmfile names no context; check this one, since a project never uses the current context")
		}
		if t.wave > 1 {
			cluster.set("wave", t.wave)
		}
		if own := map[string]any{"perApp": t.perApp}; len(t.perApp) > 0 && len(e.clusters) > 1 {
			cluster.set("vars", own)
		} else if len(t.perApp) > 0 {
			vars = values.Merge(vars, own)
		}
		clusters.Content = append(clusters.Content, cluster.node)
	}
	if whole.set("clusters", clusters); len(e.varsFiles) > 0 {
		whole.set("varsFiles", compact("varsFiles", nodeOf(e.varsFiles)))
	}
	if len(vars) > 0 {
		whole.set("vars", vars)
	}
	(&mapping{node: c.Draft.environments}).set(e.name, whole.node)
}

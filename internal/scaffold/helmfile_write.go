package scaffold

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/values"
)

// assemble writes the project anew from the entries. Those of one name become one app as far as they are alike.
func (c *conversion) assemble() {
	var apps []*section
	groups, shared := c.groups(), newPerApp()
	c.Blocked = nil
	for _, group := range groups {
		name, where := group[0].name, ""
		app := &section{title: name + ": ", fields: c.merged(group, shared)}
		if environments := app.fields["environments"]; environments != nil {
			where = fmt.Sprint(" in ", environments)
		}
		for _, text := range group[0].todo {
			c.Blocked = append(c.Blocked, name+where+": "+text)
		}
		for _, one := range group {
			app.notes = appendNew(app.notes, one.notes...)
		}
		apps = append(apps, app)
	}
	c.Apps = len(shared.apps)
	environments := map[string]any{}
	for _, e := range c.environments {
		environments[e.name] = e.section(shared.values)
		for _, one := range e.entries {
			if shared.apps[one.name] == 0 {
				c.note("not carried over: the release %s, which no environment installs", one.name)
			}
		}
	}
	if delete(c.fields, "defaults"); !c.built && len(apps) > 1 {
		c.takeDefaults(apps)
	}
	c.compose(environments, apps)
}

// takeDefaults takes the settings that all apps share out of them.
func (c *conversion) takeDefaults(apps []*section) {
	defaults := maps.Clone(apps[0].fields)
	maps.DeleteFunc(defaults, func(key string, value any) bool {
		return !slices.Contains(sharedKeys, key) || slices.ContainsFunc(apps, func(app *section) bool { return app.fields[key] != value })
	})
	for _, app := range apps {
		maps.DeleteFunc(app.fields, func(key string, _ any) bool { return defaults[key] != nil })
	}
	if len(defaults) > 0 {
		c.set("defaults", &section{fields: defaults})
	}
}

func (e *environment) section(perApp map[*target]map[string]any) *section {
	var clusters []*section
	vars := e.vars
	for _, t := range e.clusters {
		cluster := newCluster(e.name, t.written)
		if !t.named {
			cluster.note("the helmfile names no context; check this one, since a project never uses the current context")
		}
		if t.wave > 1 {
			cluster.set("wave", t.wave)
		}
		if len(e.clusters) > 1 {
			cluster.set("vars", perApp[t])
		} else {
			vars = values.Merge(vars, perApp[t])
		}
		clusters = append(clusters, cluster)
	}
	whole := &section{fields: map[string]any{"clusters": clusters}}
	whole.set("varsFiles", e.varsFiles)
	whole.set("vars", vars)
	return whole
}

package file

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// identityKeys say what an app is, and so have no default.
	identityKeys = strings.Fields("name releaseName chart kustomize files")
	// The defaults of chartKeys are only for the apps with a chart.
	chartKeys = strings.Fields("repo version plainHTTP verify keyring skipCRDs skipSchemaValidation values set")
	// mergedKeys hold maps, to which an app adds. Any other key of an app replaces its default.
	mergedKeys = strings.Fields("labels set")
)

// Defaults are keys for the apps that lack them.
type Defaults struct{ entries []entry }

func (v *Defaults) decode(d *decoder, node *yaml.Node, key string) {
	if node.Kind != yaml.MappingNode {
		d.mistakes.Addf(node.Line, "%s must be a map", key)
		return
	}
	for _, e := range d.entries(node) {
		if slices.Contains(identityKeys, e.key.Value) {
			d.mistakes.Addf(e.key.Line, "%s says what an app is, so it cannot have a default", e.key.Value)
		} else if !isNull(e.value) {
			v.entries = append(v.entries, e)
		}
	}
	// A mistake is reported even if no app takes the key.
	name := entry{&yaml.Node{Kind: yaml.ScalarNode, Value: "name"}, &yaml.Node{Kind: yaml.ScalarNode, Value: "any"}}
	d.decodeApp(mappingOf(append(v.entries, name)), node.Line)
}

func (*Defaults) schema() *schema {
	app := schemaOf(reflect.TypeFor[App](), false)
	maps.DeleteFunc(app.Properties, func(key string, _ *schema) bool { return slices.Contains(identityKeys, key) })
	app.Required = nil
	return app
}

// under returns an app as if it had been written with the defaults.
func (v *Defaults) under(d *decoder, app App) App {
	if len(v.entries) == 0 || app.node == nil {
		return app
	}
	all := slices.DeleteFunc(d.entries(app.node), func(e entry) bool { return isNull(e.value) })
	for _, e := range v.entries {
		switch own := slices.IndexFunc(all, func(own entry) bool { return own.key.Value == e.key.Value }); {
		case app.Chart.Line == 0 && slices.Contains(chartKeys, e.key.Value):
		case own < 0:
			all = append(all, e)
		case slices.Contains(mergedKeys, e.key.Value):
			both := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{all[own].value, e.value}}
			all[own].value = mappingOf([]entry{{&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge"}, both}})
		}
	}
	return d.decodeApp(mappingOf(all), app.Line)
}

// gives reports whether an app, as under has returned it, has a key from the defaults.
func (v *Defaults) gives(app App, key string) bool {
	return slices.ContainsFunc(v.entries, func(e entry) bool { return e.key.Value == key && slices.Contains(app.node.Content, e.key) })
}

func mappingOf(entries []entry) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range entries {
		mapping.Content = append(mapping.Content, e.key, e.value)
	}
	return mapping
}

// Package valuecheck finds likely mistakes in a chart's values, and words errors about them without quoting any.
package valuecheck

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/spelling"
)

// Unknown warns of the keys that neither a chart's defaults, its schema nor its templates know.
func Unknown(c *helmchart.Chart, values map[string]any) []string {
	known := knownKeys{defaults: allDefaults(c)}
	// Tracing the templates is needed only if the defaults leave a doubt.
	if len(known.check(values, nil)) == 0 {
		return nil
	}
	root := traceChart(c, values)
	known.used = []*usage{root}
	// A chart that passes all its values on may read any of them. Near misses are still worth a word.
	open := root.whole
	root.whole = false
	// Library charts walk down from the top by computed keys, which says nothing of any one key.
	delete(root.keys, anyKey)

	var warnings []string
	for _, unknown := range known.check(values, nil) {
		warning := fmt.Sprintf("chart %s does not know the value %s", c.Name(), strings.Join(unknown.path, "."))
		if unknown.nearest != "" {
			warnings = append(warnings, warning+"; did you mean "+unknown.nearest+"?")
		} else if !open {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// subcharts returns a chart's subcharts by the key of their values.
func subcharts(c *helmchart.Chart) map[string]*helmchart.Chart {
	byKey := map[string]*helmchart.Chart{}
	for _, subchart := range c.Dependencies() {
		byKey[subchart.Name()] = subchart
		for _, dependency := range c.Metadata.Dependencies {
			if dependency.Name == subchart.Name() && dependency.Alias != "" {
				byKey[dependency.Alias] = subchart
			}
		}
	}
	return byKey
}

func allDefaults(c *helmchart.Chart) map[string]any {
	// Globals are shared between charts, so any key may be in them.
	defaults := map[string]any{common.GlobalKey: nil}
	for key, subchart := range subcharts(c) {
		defaults[key] = allDefaults(subchart)
	}
	defaults = loader.MergeMaps(defaults, c.Values)
	defaults[common.GlobalKey] = nil
	return defaults
}

// traceChart returns the values that a chart's templates, schemas and dependencies name.
func traceChart(c *helmchart.Chart, values map[string]any) *usage {
	t, root := newTracer(), &usage{}
	var traces []func()
	var add func(c *helmchart.Chart, used *usage, values map[string]any)
	add = func(c *helmchart.Chart, used *usage, values map[string]any) {
		context := operand{dict: map[string]operand{}, places: []*usage{{keys: map[string]*usage{"Values": used}}}}
		trace := func(name, text string) {
			if strings.Contains(text, "{{") {
				t.add(name, text)
				traces = append(traces, func() { t.include(name, context) })
			}
		}
		for key, subchart := range subcharts(c) {
			add(subchart, used.key(key), manifest.Map(values, key))
		}
		for _, file := range c.Templates {
			trace(path.Join(c.ChartFullPath(), file.Name), string(file.Data))
		}
		// Files and values are templates too where a chart hands them to tpl.
		texts := func(text string) {
			if strings.Contains(text, ".Values") {
				trace(fmt.Sprint("text ", len(traces)), text)
			}
		}
		for _, file := range c.Files {
			texts(string(file.Data))
		}
		manifest.EachString([]any{c.Values, values}, texts)
		addDependencyKeys(c.Metadata.Dependencies, used, root)
		var schema map[string]any
		if json.Unmarshal(c.Schema, &schema) == nil {
			addSchemaKeys(schema, used)
		}
	}
	add(c, root, values)
	for _, trace := range traces {
		trace()
	}
	return root
}

func addDependencyKeys(dependencies []*helmchart.Dependency, used, root *usage) {
	descend := func(from *usage, dotted string) *usage {
		for key := range strings.SplitSeq(strings.TrimSpace(dotted), ".") {
			from = from.key(key)
		}
		return from
	}
	for _, dependency := range dependencies {
		for condition := range strings.SplitSeq(dependency.Condition, ",") {
			descend(used, condition)
		}
		for _, tag := range dependency.Tags {
			root.key("tags").key(tag)
		}
		for _, imported := range dependency.ImportValues {
			mapping, _ := imported.(map[string]any)
			descend(used, manifest.String(mapping, "parent")).whole = true
		}
	}
}

func addSchemaKeys(schema map[string]any, used *usage) {
	for key := range manifest.Map(schema, "properties") {
		addSchemaKeys(manifest.Map(schema, "properties", key), used.key(key))
	}
	for _, combination := range []string{"allOf", "anyOf", "oneOf"} {
		for _, part := range manifest.Maps(schema, combination) {
			addSchemaKeys(part, used)
		}
	}
	if schema["$ref"] != nil || schema["patternProperties"] != nil || manifest.Map(schema, "additionalProperties") != nil {
		used.whole = true
	}
}

// knownKeys is what a chart knows of one map in its values.
type knownKeys struct {
	defaults map[string]any
	used     []*usage
}

type unknownKey struct {
	path    []string
	nearest string
}

func (k knownKeys) check(values map[string]any, parents []string) []unknownKey {
	if slices.ContainsFunc(k.used, func(u *usage) bool { return u.whole }) {
		return nil
	}
	var unknown []unknownKey
	for _, key := range slices.Sorted(maps.Keys(values)) {
		here := append(slices.Clone(parents), key)
		_, hasDefault := k.defaults[key]
		below := k.below(key)
		if !hasDefault && len(below.used) == 0 {
			unknown = append(unknown, unknownKey{here, k.nearest(key, parents)})
		} else if len(below.defaults) > 0 {
			// A map without defaults is there to be filled freely.
			unknown = append(unknown, below.check(manifest.Map(values, key), here)...)
		}
	}
	return unknown
}

func (k knownKeys) below(key string) knownKeys {
	below := knownKeys{defaults: manifest.Map(k.defaults, key)}
	for _, u := range k.used {
		for _, name := range []string{key, anyKey} {
			if u.keys[name] != nil {
				below.used = append(below.used, u.keys[name])
			}
		}
	}
	return below
}

// nearest returns the path of the known key that a key most likely stands for: one that
// is spelt much like it, or else one of its name a level further down.
func (k knownKeys) nearest(key string, parents []string) string {
	candidates := slices.Collect(maps.Keys(k.defaults))
	for _, u := range k.used {
		candidates = slices.AppendSeq(candidates, maps.Keys(u.keys))
	}
	slices.Sort(candidates)
	best, least := "", max(len(key)/3, 1)+1
	for _, candidate := range candidates {
		if distance := spelling.Distance(strings.ToLower(key), strings.ToLower(candidate)); distance < least && len(candidate) > 1 {
			best, least = candidate, distance
		}
	}
	for _, candidate := range candidates {
		if _, holds := manifest.Map(k.defaults, candidate)[key]; best == "" && holds {
			best = candidate + "." + key
		}
	}
	const stem = 5
	for _, candidate := range candidates {
		if best == "" && len(key) >= stem && strings.HasPrefix(candidate, key[:max(stem, len(key)-2)]) {
			best = candidate
		}
	}
	if best == "" {
		return ""
	}
	return strings.Join(append(slices.Clone(parents), best), ".")
}

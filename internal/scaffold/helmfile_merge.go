package scaffold

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/values"
)

func (c *conversion) groups() (groups [][]*entry) {
	for _, e := range c.environments {
		for _, one := range e.entries {
			if !one.isListed() {
				continue
			}
			if len(one.todo) > 0 {
				one.fields["todo"] = lists.Map(one.todo, literal)
			}
			i := slices.IndexFunc(groups, func(group []*entry) bool {
				return group[0].name == one.name && !slices.ContainsFunc(group, func(other *entry) bool { return other.target == one.target }) &&
					isAlike(append(slices.Clip(group), one))
			})
			if i >= 0 {
				groups[i] = append(groups[i], one)
			} else {
				groups = append(groups, []*entry{one})
			}
		}
	}
	// The apps of one name stand together.
	return slices.Concat(lists.GroupBy(groups, func(group []*entry) string { return group[0].name })...)
}

func fieldsOf(group []*entry) []any { return lists.Map(group, func(e *entry) any { return e.fields }) }

func isAlike(group []*entry) bool {
	_, alike := merger{group, func([]string, []any) string { return "" }}.merge(nil, fieldsOf(group))
	return alike
}

var notInVariable = regexp.MustCompile(`[^\w-]+`)

// perApp holds the variables for what differs between the clusters of an app.
type perApp struct {
	// values has each cluster's tree of variables.
	values map[*target]map[string]any
	// apps counts those of each name, and prefixes those that would have the same variables.
	apps, prefixes map[string]int
	// needs has the variables for needs by their values. Many apps follow the same nested helmfile, so they share them.
	needs map[string]string
}

func newPerApp() perApp {
	return perApp{map[*target]map[string]any{}, map[string]int{}, map[string]int{}, map[string]string{}}
}

// merged returns the keys of an app. What differs between its clusters becomes their variables below perApp.NAME.
func (c *conversion) merged(group []*entry, shared perApp) map[string]any {
	name, used, needs := notInVariable.ReplaceAllString(group[0].name, "_"), map[string]int{}, shared.needs
	shared.apps[group[0].name]++
	if shared.prefixes[name]++; shared.prefixes[name] > 1 {
		name = fmt.Sprint(name, "_", shared.prefixes[name])
	}
	set := func(t *target, key string, value any) {
		shared.values[t] = values.Merge(shared.values[t], map[string]any{"perApp": map[string]any{name: map[string]any{key: value}}})
	}
	all, _ := merger{group, func(path []string, each []any) string {
		key := notInVariable.ReplaceAllString(path[len(path)-1], "_")
		same := fmt.Sprint(each, lists.Map(group, func(e *entry) string { return e.target.name + "/" + e.target.context }))
		if path[0] == "needs" && needs[same] != "" {
			return needs[same]
		}
		if used[key]++; used[key] > 1 || key == "enabled" {
			key = fmt.Sprint(key, "_", used[key])
		}
		for i, value := range each {
			set(group[i].target, key, value)
		}
		variable := "${perApp." + name + "." + key + "}"
		if path[0] == "needs" {
			needs[same] = variable
		}
		return variable
	}}.merge(nil, fieldsOf(group))
	fields := maps.Clone(all.(map[string]any))
	var environments []any
	runs := map[*target]bool{}
	for _, e := range c.environments {
		if slices.ContainsFunc(group, func(one *entry) bool { return one.target.environment == e }) {
			environments = append(environments, e.name)
			for _, t := range e.clusters {
				runs[t] = slices.ContainsFunc(group, func(one *entry) bool { return one.target == t })
			}
		}
	}
	if len(environments) < len(c.environments) {
		fields["environments"] = environments
	}
	if len(runs) > len(group) {
		fields["enabled"] = "${perApp." + name + ".enabled}"
		for t, on := range runs {
			set(t, "enabled", on)
		}
	}
	return fields
}

// merger makes one value of those that an app has on several clusters.
type merger struct {
	group []*entry
	// variable returns one that has each of the values on its cluster.
	variable func(path []string, each []any) string
}

func (m merger) merge(path []string, each []any) (_ any, alike bool) {
	differs := func(same func(any) bool) bool { return slices.ContainsFunc(each, func(v any) bool { return !same(v) }) }
	if !differs(func(v any) bool { return reflect.DeepEqual(v, each[0]) }) {
		return each[0], true
	}
	switch first := each[0].(type) {
	case map[string]any:
		keys, merged := slices.Sorted(maps.Keys(first)), map[string]any{}
		alike = !differs(func(v any) bool {
			other, _ := v.(map[string]any)
			return other != nil && slices.Equal(keys, slices.Sorted(maps.Keys(other)))
		})
		for i := 0; alike && i < len(keys); i++ {
			merged[keys[i]], alike = m.merge(append(path, keys[i]), lists.Map(each, func(v any) any { return v.(map[string]any)[keys[i]] }))
		}
		return merged, alike
	case []any:
		merged := make([]any, len(first))
		alike = !differs(func(v any) bool {
			other, isList := v.([]any)
			return isList && len(other) == len(first)
		})
		for i := 0; alike && i < len(first); i++ {
			merged[i], alike = m.merge(path, lists.Map(each, func(v any) any { return v.([]any)[i] }))
		}
		return merged, alike
	}
	return m.mergeScalars(path, each)
}

func (m merger) mergeScalars(path []string, each []any) (_ any, alike bool) {
	for i, value := range each {
		text, _ := value.(string)
		pattern, fits := strings.ReplaceAll(text, m.group[i].target.name, "${environment}"), true
		for j, other := range each {
			fits = fits && other == any(strings.ReplaceAll(pattern, "${environment}", m.group[j].target.name))
		}
		if fits {
			return pattern, true
		}
	}
	// A variable cannot hold another.
	if slices.ContainsFunc(each, func(value any) bool {
		kind := reflect.ValueOf(value).Kind()
		return value == nil || kind == reflect.Map || kind == reflect.Slice || strings.Contains(fmt.Sprint(value), "${")
	}) {
		return nil, false
	}
	return m.variable(path, each), true
}

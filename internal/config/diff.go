package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// pathRule names a field of the objects that it matches.
type pathRule struct {
	Matchers matchers `json:"resourceMatchers"`
	Path     path     `json:"path"`
}

func (r *pathRule) check(at place) {
	r.Path.require(at)
	r.Path.forbidRegex(at)
}

type exclusionRule struct{ pathRule }

func (r *exclusionRule) check(at place) {
	r.pathRule.check(at)
	r.Path.requireKeyLast(at)
	if len(r.Matchers) == 0 {
		// kapp applies such a rule to every object, so its author may count on that.
		at.warnf("has no resourceMatchers, so it matches nothing; {allMatcher: {}} matches everything")
	}
}

// DropExcluded removes the fields that are neither compared nor sent. Like
// DropUntracked it changes no map or list, so the object may share its content.
func (c *Config) DropExcluded(o *resources.Object) { drop(c.Excluded, o) }

// DropUntracked removes the fields whose changes on the live object do not count as drift.
func (c *Config) DropUntracked(o *resources.Object) { drop(c.Untracked, o) }

func drop(rules []exclusionRule, o *resources.Object) {
	s := subjectOf(o)
	for i := range rules {
		if rules[i].Matchers.match(&s) {
			rules[i].Path.drop(o)
		}
	}
}

// MaskedMaps returns the maps inside the object, not copies, whose values must
// not be shown. Each comes once, however many rules name it.
func (c *Config) MaskedMaps(o *resources.Object) []map[string]any {
	s := subjectOf(o)
	var masked []map[string]any
	add := func(found map[string]any) {
		same := func(m map[string]any) bool { return reflect.ValueOf(m).Pointer() == reflect.ValueOf(found).Pointer() }
		if !slices.ContainsFunc(masked, same) {
			masked = append(masked, found)
		}
	}
	for _, rule := range c.DiffMask {
		if rule.Matchers.match(&s) {
			rule.Path.eachMap(o.Object, add)
		}
	}
	// A Secret with a misspelt field or apiVersion holds its values all the same.
	if gvk := o.GroupVersionKind(); gvk.Kind == manifest.Secret.Kind && !strings.Contains(gvk.Group, ".") {
		for _, key := range slices.Sorted(maps.Keys(o.Object)) {
			if values, isMap := o.Object[key].(map[string]any); isMap && key != "metadata" {
				add(values)
			}
		}
	}
	return masked
}

// WithMasksOf returns the Config with the masks of another.
func (c *Config) WithMasksOf(other *Config) *Config {
	masked := *c
	masked.DiffMask, masked.maskRules, masked.secretValues = other.DiffMask, other.maskRules, other.secretValues
	return &masked
}

// HasOwnRebaseRules reports whether the input adds to the built-in rebase rules.
func (c *Config) HasOwnRebaseRules() bool { return len(c.RebaseRules) > c.builtinRebase }

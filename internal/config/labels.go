package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Scope says how far into an object the built-in label rules reach.
type Scope int

// Each scope includes the ones before it.
const (
	// ScopeNone labels only the object's own metadata.
	ScopeNone Scope = iota
	// ScopeTemplates labels pod and claim templates too.
	ScopeTemplates
	// ScopeSelectors adds the app label to selectors too, as kapp does by default.
	ScopeSelectors
)

type ownershipRule struct {
	pathRule
	// scope is the narrowest Scope in which the rule applies.
	scope Scope
}

type scopingRule struct {
	pathRule
	IsDefault bool `json:"isDefault,omitempty"`
}

func checkLabels(labels map[string]string, at place) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if faults := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(faults) > 0 {
			at.field(key).errorf("not a valid label: %s", strings.Join(faults, "; "))
		}
	}
}

// ApplyLabels writes the app, association and additional labels in place. The
// user's rules apply in every scope, unless they are marked isDefault.
func (c *Config) ApplyLabels(o *resources.Object, appKey, appValue, association string, scope Scope) {
	s := subjectOf(o)
	var app, associated any = appValue, association // converted to any once, to save an allocation for each map
	own := func(labels map[string]any) {
		for key, value := range c.AdditionalLabels {
			labels[key] = value
		}
		labels[appKey], labels[names.AssociationLabel] = app, associated
	}
	for i := range c.OwnershipLabel {
		if rule := &c.OwnershipLabel[i]; scope >= rule.scope && rule.Matchers.match(&s) {
			if !rule.Path.hasIndex() {
				rule.Path.ensure(o.Object)
			}
			rule.Path.eachMap(o.Object, own)
		}
	}
	for i := range c.LabelScoping {
		if rule := &c.LabelScoping[i]; (scope >= ScopeSelectors || !rule.IsDefault) && rule.Matchers.match(&s) {
			rule.Path.eachMap(o.Object, func(selector map[string]any) { selector[appKey] = app })
		}
	}
}

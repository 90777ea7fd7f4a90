// Package config holds the rules that steer a deploy: the built-in ones and
// those of the Config documents in the input.
package config

import (
	"maps"
	"reflect"
	"sync"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// KappVersion is the kapp release whose interface deployer offers.
// A Config's minimumRequiredVersion is compared with it.
const KappVersion = "0.66.0"

// Config is the built-in rules followed by the user's. It never changes once
// made, so goroutines may share it.
type Config struct {
	rules
	// builtinRebase counts the leading rebase rules that are built in.
	builtinRebase int
	documents     []*resources.Object
	maskRules     []any
	secretValues  *redact.Redactor
}

// document is a Config as it is written.
type document struct {
	APIVersion             string         `json:"apiVersion"`
	Kind                   string         `json:"kind"`
	Metadata               map[string]any `json:"metadata,omitempty"`
	MinimumRequiredVersion string         `json:"minimumRequiredVersion,omitempty"`
	rules
}

type rules struct {
	RebaseRules      []rebaseRule      `json:"rebaseRules,omitempty"`
	Wait             []WaitRule        `json:"waitRules,omitempty"`
	Template         []templateRule    `json:"templateRules,omitempty"`
	OwnershipLabel   []ownershipRule   `json:"ownershipLabelRules,omitempty"`
	LabelScoping     []scopingRule     `json:"labelScopingRules,omitempty"`
	AdditionalLabels map[string]string `json:"additionalLabels,omitempty"`
	DiffMask         []pathRule        `json:"diffMaskRules,omitempty"`
	Untracked        []exclusionRule   `json:"diffAgainstLastAppliedFieldExclusionRules,omitempty"`
	Excluded         []exclusionRule   `json:"diffAgainstExistingFieldExclusionRules,omitempty"`
	GroupBindings    []groupBinding    `json:"changeGroupBindings,omitempty"`
	RuleBindings     []ruleBinding     `json:"changeRuleBindings,omitempty"`
	Preflight        []preflightRule   `json:"preflightRules,omitempty"`
	Field            []fieldRule       `json:"fieldRules,omitempty"`
	Manager          []managerRule     `json:"managerRules,omitempty"`
}

// Default returns the built-in rules alone.
func Default() *Config { return defaultConfig() }

var defaultConfig = sync.OnceValue(func() *Config {
	builtin := builtinRules()
	return &Config{rules: builtin, builtinRebase: len(builtin.RebaseRules)}
})

// Documents returns the Config documents that Extract consumed. ConfigMaps that
// hold a Config are not among them, as they stay with the objects to deploy.
func (c *Config) Documents() []*resources.Object { return c.documents }

// plus returns the rules followed by more, and changes neither.
func (r rules) plus(more rules) rules {
	labels := map[string]string{}
	maps.Copy(labels, r.AdditionalLabels)
	maps.Copy(labels, more.AdditionalLabels)
	r.AdditionalLabels = labels
	for field, list := range reflect.ValueOf(&r).Elem().Fields() {
		if list.Kind() == reflect.Slice {
			clipped := list.Slice3(0, list.Len(), list.Len())
			list.Set(reflect.AppendSlice(clipped, reflect.ValueOf(more).FieldByIndex(field.Index)))
		}
	}
	return r
}

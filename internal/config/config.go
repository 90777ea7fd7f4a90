// Package config holds the rules that steer a deploy: the built-in ones and
// those of the Config documents in the input.
package config

import (
	"maps"
	"slices"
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
	return rules{
		RebaseRules:      slices.Concat(r.RebaseRules, more.RebaseRules),
		Wait:             slices.Concat(r.Wait, more.Wait),
		Template:         slices.Concat(r.Template, more.Template),
		OwnershipLabel:   slices.Concat(r.OwnershipLabel, more.OwnershipLabel),
		LabelScoping:     slices.Concat(r.LabelScoping, more.LabelScoping),
		AdditionalLabels: labels,
		DiffMask:         slices.Concat(r.DiffMask, more.DiffMask),
		Untracked:        slices.Concat(r.Untracked, more.Untracked),
		Excluded:         slices.Concat(r.Excluded, more.Excluded),
		GroupBindings:    slices.Concat(r.GroupBindings, more.GroupBindings),
		RuleBindings:     slices.Concat(r.RuleBindings, more.RuleBindings),
		Preflight:        slices.Concat(r.Preflight, more.Preflight),
		Field:            slices.Concat(r.Field, more.Field),
		Manager:          slices.Concat(r.Manager, more.Manager),
	}
}

package config

import (
	"slices"

	"github.com/deployer/deployer/internal/lists"
)

// The names of the preflight checks.
const (
	PermissionValidation = "PermissionValidation"
	CRDUpgradeSafety     = "CRDUpgradeSafety"
)

type preflightRule struct {
	Name   string         `json:"name"`
	Config map[string]any `json:"config,omitempty"`
}

func (r *preflightRule) check(at place) {
	if r.Name != PermissionValidation && r.Name != CRDUpgradeSafety {
		at.field("name").errorf("unknown preflight check %q: there are %s and %s", r.Name, PermissionValidation, CRDUpgradeSafety)
	}
}

// checkPreflights refuses a check that is named twice, in this document or with an earlier one.
func checkPreflights(earlier, added []preflightRule, at place) {
	for i, rule := range added {
		if slices.ContainsFunc(slices.Concat(earlier, added[:i]), func(r preflightRule) bool { return r.Name == rule.Name }) {
			at.item(i).errorf("preflight check %q is named twice", rule.Name)
		}
	}
}

// Preflights returns the names of the checks that preflightRules turns on.
func (c *Config) Preflights() []string {
	return lists.Map(c.Preflight, func(rule preflightRule) string { return rule.Name })
}

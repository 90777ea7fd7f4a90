package config

import (
	"slices"

	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// FieldRule says what to do about a field that others manage too.
type FieldRule struct {
	Path string `json:"path"`
	// Policy is fail, force, yield or create-only.
	Policy string `json:"policy"`
	// Managers, if any, limits the rule to fields that one of them manages.
	Managers []string `json:"managers,omitempty"`
}

type fieldRule struct {
	FieldRule
	Matchers matchers `json:"resourceMatchers"`
}

func (r *fieldRule) check(at place) {
	if _, err := fields.ParsePattern(r.Path); err != nil {
		at.field("path").errorf("%w", err)
	}
	if !slices.Contains([]string{"fail", "force", "yield", "create-only"}, r.Policy) {
		at.field("policy").errorf("must be fail, force, yield or create-only, not %q", r.Policy)
	}
	if len(r.Matchers) == 0 {
		at.errorf("needs resourceMatchers; {allMatcher: {}} matches everything")
	}
}

// FieldRules returns the field rules that match an object, in order.
func (c *Config) FieldRules(o *resources.Object) []FieldRule {
	if len(c.Field) == 0 {
		return nil
	}
	s := subjectOf(o)
	var matching []FieldRule
	for _, rule := range c.Field {
		if rule.Matchers.match(&s) {
			matching = append(matching, rule.FieldRule)
		}
	}
	return matching
}

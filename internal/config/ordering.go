package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/config/changerule"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	groupAnnotation = "kapp.k14s.io/change-group"
	ruleAnnotation  = "kapp.k14s.io/change-rule"
)

type groupBinding struct {
	Name     string   `json:"name"`
	Matchers matchers `json:"resourceMatchers"`
}

type ruleBinding struct {
	Rules            []string `json:"rules"`
	IgnoreIfCyclical bool     `json:"ignoreIfCyclical,omitempty"`
	Matchers         matchers `json:"resourceMatchers"`
}

// placeholders holds what the placeholders in a group's name stand for.
type placeholders struct {
	resources.Key
	defined schema.GroupKind
}

// anyObject has a value for every placeholder, so that a binding can be validated without a real object.
var anyObject = placeholders{resources.Key{Namespace: "x", Group: "x", Kind: "x", Name: "x"}, schema.GroupKind{Group: "x", Kind: "x"}}

func (b *groupBinding) check(at place) {
	if _, err := anyObject.group(b.Name); err != nil {
		at.field("name").errorf("%w", err)
	}
}

func (b *ruleBinding) check(at place) {
	for i, text := range b.Rules {
		if _, err := anyObject.rule(text); err != nil {
			at.field("rules").item(i).errorf("%w", err)
		}
	}
}

// Ordering returns the groups that an object is in and the rules that order it,
// from its annotations and from the bindings.
func (c *Config) Ordering(o *resources.Object) (groups []string, rules []changerule.Rule, err error) {
	s := subjectOf(o)
	values := placeholders{Key: s.Key}
	if s.GroupKind() == manifest.CRD {
		values.defined = manifest.DefinedKind(o)
	}
	var errs []error
	for _, key := range annotationFamily(o, groupAnnotation) {
		group, err := values.group(manifest.Annotation(o, key))
		groups, errs = append(groups, group), append(errs, annotationError(o, key, err))
	}
	for _, key := range annotationFamily(o, ruleAnnotation) {
		rule, err := values.rule(manifest.Annotation(o, key))
		rules, errs = append(rules, rule), append(errs, annotationError(o, key, err))
	}
	report := func(err error) {
		if err != nil {
			errs = append(errs, o.Errorf("%w", err))
		}
	}
	for _, binding := range c.GroupBindings {
		if binding.Matchers.match(&s) {
			group, err := values.group(binding.Name)
			groups = append(groups, group)
			report(err)
		}
	}
	for weight, binding := range c.RuleBindings {
		if binding.Matchers.match(&s) {
			for _, text := range binding.Rules {
				rule, err := values.rule(text)
				rule.Optional, rule.Weight = binding.IgnoreIfCyclical, weight
				rules = append(rules, rule)
				report(err)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	slices.Sort(groups)
	return slices.Compact(groups), rules, nil
}

func (p *placeholders) rule(text string) (changerule.Rule, error) {
	rule, err := changerule.ParseRule(text)
	if err == nil {
		rule.Group, err = p.group(rule.Group)
	}
	return rule, err
}

// qualifiedName is Kubernetes' qualified name without its limits on length.
var qualifiedName = regexp.MustCompile(`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$`)

// group expands the placeholders in a group's name and checks the result.
func (p *placeholders) group(text string) (string, error) {
	name, rest := "", text
	for {
		before, after, _ := strings.Cut(rest, "{")
		placeholder, after, closed := strings.Cut(after, "}")
		if !closed {
			name += rest
			break
		}
		value, known := map[string]string{
			"api-group": p.Group, "kind": p.Kind, "name": p.Name, "namespace": p.Namespace,
			"crd-group": p.defined.Group, "crd-kind": p.defined.Kind,
		}[placeholder]
		if !known {
			return "", fmt.Errorf("change group %q has the unknown placeholder %q", text, "{"+placeholder+"}")
		}
		if value == "" {
			return "", fmt.Errorf("change group %q: this object has no value for {%s}", text, placeholder)
		}
		name, rest = name+before+value, after
	}
	if !qualifiedName.MatchString(name) {
		return "", fmt.Errorf("change group %q is not a qualified name, such as example.com/database", name)
	}
	return name, nil
}

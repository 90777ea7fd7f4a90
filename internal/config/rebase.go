package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/config/ytt"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	copyType       = "copy"
	removeType     = "remove"
	newSource      = "new"
	existingSource = "existing"
)

type rebaseRule struct {
	Matchers matchers   `json:"resourceMatchers"`
	Path     path       `json:"path,omitempty"`
	Paths    []path     `json:"paths,omitempty"`
	Type     string     `json:"type,omitempty"`
	Sources  []string   `json:"sources,omitempty"`
	Ytt      *yttRebase `json:"ytt,omitempty"`

	at place
	// createOnly marks a rule whose fields server-side apply sets only on creation.
	createOnly bool
	// ignoredBySSA marks a user's rule that server-side apply has no use for.
	ignoredBySSA bool
}

type yttRebase struct {
	Contract struct {
		Overlay string `json:"overlay.yml"`
	} `json:"overlayContractV1"`
}

func (r *rebaseRule) check(at place) {
	if r.Ytt != nil {
		r.checkOverlay(at)
	} else {
		r.checkPaths(at)
		r.checkType(at)
	}
	// Skip a copy of a built-in rule. Otherwise the output of deploy-config, used as input, would make
	// all metadata create-only.
	if !slices.ContainsFunc(Default().RebaseRules, r.sameAs) {
		r.createOnly = r.Type == copyType && len(r.Sources) > 0 && r.Sources[0] == existingSource
		r.ignoredBySSA = !r.createOnly
	}
	r.at = at
}

func (r *rebaseRule) sameAs(builtin rebaseRule) bool {
	builtin.createOnly = r.createOnly
	return reflect.DeepEqual(*r, builtin)
}

func (r *rebaseRule) checkOverlay(at place) {
	if r.Path != nil || r.Paths != nil || r.Type != "" || r.Sources != nil {
		at.errorf("ytt excludes path, paths, type and sources")
	}
	if r.Ytt.Contract.Overlay == "" {
		at.field("ytt").errorf(`needs overlayContractV1["overlay.yml"]`)
	}
}

// checkPaths also moves Path into Paths, so that the rest reads only those.
func (r *rebaseRule) checkPaths(at place) {
	if len(r.Paths) == 0 {
		r.Paths = []path{r.Path}
	} else if len(r.Path) > 0 {
		at.errorf("takes path or paths, not both")
	}
	r.Path = nil
	for _, p := range r.Paths {
		p.require(at)
		p.requireKeyLast(at)
	}
}

func (r *rebaseRule) checkType(at place) {
	if r.Type != copyType && r.Type != removeType {
		at.field("type").errorf("must be copy or remove, not %q", r.Type)
	}
	if r.Type == copyType && len(r.Sources) == 0 {
		at.errorf("a copy needs sources")
	}
	for i, source := range r.Sources {
		if source != newSource && source != existingSource {
			at.field("sources").item(i).errorf("must be new or existing, not %q", source)
		}
	}
}

// Rebase returns the desired object with what the rules keep of the live one.
// The result shares nothing with either, and neither is changed.
//
// No built-in rule keeps a field that is among dropped. The user's rules still can.
func (c *Config) Rebase(desired, live *resources.Object, dropped ...fieldpath.Path) (*resources.Object, error) {
	result := desired.Clone()
	s := subjectOf(desired)
	builtin, users := c.RebaseRules[:c.builtinRebase], c.RebaseRules[c.builtinRebase:]
	for i := range builtin {
		if builtin[i].Matchers.match(&s) {
			builtin[i].edit(result, desired, live)
		}
	}
	keepFilledIn(s.GroupKind(), result.Object, desired.Object, live.Object)
	for _, path := range dropped {
		fields.Remove(result.Object, path)
	}
	for i := range users {
		switch rule := &users[i]; {
		case !rule.Matchers.match(&s):
		case rule.Ytt == nil:
			rule.edit(result, desired, live)
		default:
			if err := c.overlay(rule, result, desired, live); err != nil {
				return nil, desired.Errorf("%s: %w", rule.at, err)
			}
		}
	}
	return result, nil
}

func (r *rebaseRule) edit(result, desired, live *resources.Object) {
	for _, p := range r.Paths {
		if r.Type == removeType {
			p.drop(result)
			continue
		}
		// Go backward, so that the first source that has the field is copied last and wins.
		for _, source := range slices.Backward(r.Sources) {
			from := desired
			if source == existingSource {
				from = live
			}
			p.transfer(from.Object, result.Object, !p.hasIndex())
		}
	}
}

func (c *Config) overlay(rule *rebaseRule, result, desired, live *resources.Object) error {
	values := map[string]any{"existing": live.Object, "new": desired.Object, "_current": result.Object}
	content, err := ytt.Overlay(rule.Ytt.Contract.Overlay, result.Object, values)
	if err != nil {
		return c.WithoutSecrets(err, desired, live)
	}
	if resources.New(content).Key() != result.Key() {
		return errors.New("the overlay changed the object's kind, namespace or name")
	}
	result.Object = content
	return nil
}

// WithoutSecrets cuts a script's error down to its line if the script was given masked values.
func (c *Config) WithoutSecrets(err error, given ...*resources.Object) error {
	if slices.ContainsFunc(given, func(o *resources.Object) bool { return len(c.MaskedMaps(o)) > 0 }) {
		return ytt.Withhold(err)
	}
	return err
}

// PrefersExisting returns the fields, of either object, that a copy rule takes
// from the live object first. Server-side apply treats them as create-only.
func (c *Config) PrefersExisting(desired, live *resources.Object) []fieldpath.Path {
	s := subjectOf(desired)
	var found []fieldpath.Path
	add := func(p fieldpath.Path) { found = append(found, p) }
	for i := range c.RebaseRules {
		if rule := &c.RebaseRules[i]; rule.createOnly && rule.Matchers.match(&s) {
			for _, p := range rule.Paths {
				p.locate(live.Object, nil, add)
				p.locate(desired.Object, nil, add)
			}
		}
	}
	slices.SortFunc(found, fieldpath.Path.Compare)
	return slices.CompactFunc(found, fieldpath.Path.Equals)
}

// ChoosesExisting returns the fields for which the user's other rules, such as an overlay, choose this live
// object's value over the manifest. Server-side apply treats them as create-only too.
func (c *Config) ChoosesExisting(desired, live *resources.Object) ([]fieldpath.Path, error) {
	if !c.HasOwnRebaseRules() {
		return nil, nil
	}
	s := subjectOf(desired)
	if !slices.ContainsFunc(c.RebaseRules, func(r rebaseRule) bool { return r.ignoredBySSA && r.Matchers.match(&s) }) {
		return nil, nil
	}
	without, builtinErr := Default().Rebase(desired, live)
	with, err := c.Rebase(desired, live)
	if err := errors.Join(builtinErr, err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(fields.Changed(without.Object, with.Object), func(path fieldpath.Path) bool {
		return !fields.Has(live.Object, path) || !fields.Same(with.Object, live.Object, path)
	}), nil
}

// IgnoredBySSA returns a message for each of the user's rebase rules that has
// no meaning in server-side apply.
func (c *Config) IgnoredBySSA() []string {
	var messages []string
	for _, rule := range c.RebaseRules {
		if rule.ignoredBySSA {
			messages = append(messages, fmt.Sprintf(
				"%s: ignored in server-side apply, which heeds only copy rules whose first source is existing", rule.at))
		}
	}
	return messages
}

package diff

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// policy says what to do about a field that others write too.
type policy string

const (
	fail       policy = "fail"
	force      policy = "force"
	yield      policy = "yield"
	createOnly policy = "create-only"
)

func (p policy) keepsLive() bool { return p == yield || p == createOnly }

// rule is a policy for one path of one object.
type rule struct {
	path   fieldpath.Path
	policy policy
	// managers limits the rule to fields that only these others own.
	managers []string
}

func (r rule) holdsFor(managers []string) bool {
	return len(r.managers) == 0 || !slices.ContainsFunc(managers, func(m string) bool { return !slices.Contains(r.managers, m) })
}

// rules are sorted so that a later one wins: from wide to narrow, and for one
// path from Config to annotation to flag.
type rules []rule

// at returns the rule that decides a path that these other managers own.
func (rs rules) at(path fieldpath.Path, managers []string) rule {
	for _, r := range slices.Backward(rs) {
		if fields.Covers(r.path, path) && r.holdsFor(managers) {
			return r
		}
	}
	return rule{}
}

// inside returns the rules for paths strictly below one.
func (rs rules) inside(path fieldpath.Path) rules {
	return slices.DeleteFunc(slices.Clone(rs), func(r rule) bool { return len(r.path) == len(path) || !fields.Covers(path, r.path) })
}

// withoutKept returns a copy of an object without the fields whose live value stays.
func (rs rules) withoutKept(o *resources.Object) *resources.Object {
	o = o.Clone()
	for _, r := range rs {
		if r.policy.keepsLive() {
			fields.Omit(o.Object, r.path)
		}
	}
	return o
}

// WithoutSharedFields returns a manifest without its yielded and create-only
// fields, whose values an update may ignore. If it has none, that is the manifest itself.
func (f *Factory) WithoutSharedFields(o *resources.Object) *resources.Object {
	declared := f.declaredRules(o)
	var kept []fieldpath.Path
	if f.config.HasOwnRebaseRules() {
		kept = f.config.PrefersExisting(o, o)
	}
	if len(declared)+len(kept) == 0 {
		return o
	}
	// A mistake in a path is for the plan of the object to report.
	resolved, _ := f.resolveRules(&Change{Desired: o, Live: o}, declared, kept, fieldpath.NewSet())
	return resolved.withoutKept(o)
}

// declaredRules returns the policies that the Config, the annotations and the flags give an object.
func (f *Factory) declaredRules(o *resources.Object) []config.FieldRule {
	declared := append(f.mode.builtInFieldRules(o), f.config.FieldRules(o)...)
	add := func(p policy, paths []string) {
		for _, path := range paths {
			declared = append(declared, config.FieldRule{Path: path, Policy: string(p)})
		}
	}
	add(force, manifest.AnnotationLines(o, names.ForceFields))
	add(yield, manifest.AnnotationLines(o, names.YieldFields))
	add(createOnly, manifest.AnnotationLines(o, names.CreateOnlyFields))
	add(force, f.options.ForceFields)
	add(yield, f.options.YieldFields)
	return declared
}

// rulesOf returns the declared policies of a change's object, after those that its autoscaler implies.
func (f *Factory) rulesOf(c *Change) []config.FieldRule {
	return slices.Concat(c.input.autoscalerRules, f.declaredRules(c.Desired))
}

// keptByRebase returns the fields whose live value the rebase rules prefer. An apply treats them as create-only.
func (f *Factory) keptByRebase(c *Change) []fieldpath.Path {
	return append(f.config.PrefersExisting(c.Desired, c.Live), c.input.keptByRebase...)
}

// resolveRules finds the paths that the declared policies name in a change.
// Each of kept is create-only as well.
func (f *Factory) resolveRules(c *Change, declared []config.FieldRule, kept []fieldpath.Path, known *fieldpath.Set) (rules, error) {
	var resolved rules
	for _, path := range kept {
		resolved = append(resolved, rule{path: fields.Keyed(c.Live.Object, path, known), policy: createOnly})
	}
	for _, d := range declared {
		// A Secret's stringData has become data by now.
		if rest, found := strings.CutPrefix(d.Path, ".stringData"); found && manifest.Kind(c.Desired) == manifest.Secret {
			d.Path = ".data" + rest
		}
		pattern, err := fields.ParsePattern(d.Path)
		if err != nil {
			return nil, fmt.Errorf("the %s policy: %w", d.Policy, err)
		}
		for _, path := range pattern.Resolve(c.Live.Object, c.Desired.Object, known) {
			resolved = append(resolved, rule{path, policy(d.Policy), d.Managers})
		}
	}
	// The labels and the identity make an object the app's, so no rule may yield them.
	resolved = append(resolved,
		rule{path: f.labelPath(), policy: force},
		rule{path: fieldpath.MakePathOrDie("metadata", "labels", names.AssociationLabel), policy: force},
		rule{path: annotationPath(names.Identity), policy: force})
	slices.SortStableFunc(resolved, func(a, b rule) int { return len(a.path) - len(b.path) })
	return resolved, nil
}

// labelPath is the field that every deploy writes, so its owner is whoever deployed the object.
func (f *Factory) labelPath() fieldpath.Path {
	if f.options.LabelKey == "" {
		return annotationPath(names.Identity)
	}
	return fieldpath.MakePathOrDie("metadata", "labels", f.options.LabelKey)
}

func annotationPath(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}

// keepLiveValues gives a whole object, to be put or created, the live values
// of its yielded and create-only fields, and of those in kept.
func (f *Factory) keepLiveValues(c *Change, body *resources.Object, kept []fieldpath.Path) error {
	declared := f.rulesOf(c)
	if len(declared)+len(kept) == 0 {
		return nil
	}
	entries, err := fields.Decode(c.Live)
	if err != nil {
		return err
	}
	resolved, err := f.resolveRules(c, declared, kept, entries.Union())
	if err != nil {
		return err
	}
	live, written := f.view(c.Live), body.Clone()
	for _, r := range resolved {
		owners := entries.Where(func(e fields.Entry) bool {
			return e.Manager != f.options.FieldManager && e.Manager != names.ReleasedManager && !fields.Below(e.Set, r.path).Empty()
		})
		switch {
		case !r.holdsFor(owners.Managers()):
		case !r.policy.keepsLive():
			fields.Copy(body.Object, written.Object, r.path)
		case fields.Has(live.Object, r.path):
			fields.Copy(body.Object, live.Object, r.path)
		}
	}
	return nil
}

// withCreateOnlyValues gives a new version of an object the create-only values of the version
// before, which may be nil. To its users, the versions are one object.
func (f *Factory) withCreateOnlyValues(desired, predecessor *resources.Object) (*resources.Object, error) {
	if predecessor == nil {
		return desired, nil
	}
	var kept []fieldpath.Path
	if !f.options.Lenient {
		kept = f.config.PrefersExisting(desired, predecessor)
	}
	entries, err := fields.Decode(predecessor)
	if err != nil {
		return nil, err
	}
	resolved, err := f.resolveRules(&Change{Desired: desired, Live: predecessor}, f.declaredRules(desired), kept, entries.Union())
	result, before := desired.Clone(), f.view(predecessor)
	for _, r := range resolved {
		if r.policy != createOnly {
			fields.Copy(result.Object, desired.Object, r.path)
		} else if fields.Has(before.Object, r.path) {
			fields.Copy(result.Object, before.Object, r.path)
		}
	}
	return result, err
}

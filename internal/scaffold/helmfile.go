package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/scaffold/internal/helmfile"
)

// conversion turns releases into apps.
type conversion struct {
	*Draft
	settings Settings
	// built means that there is only helmfile's output, in which no value can be traced to its variable.
	built        bool
	environments []*environment
}

type environment struct {
	// name is the project's, and original the helmfile's.
	name, original string
	states         []*helmfile.State
	clusters       []*target
	entries        []*entry
	varsFiles      []any
	vars           map[string]any
	// fromEnv are the template actions that read environment variables, by the names of their variables.
	fromEnv map[string]string
}

// target is a cluster of an environment.
type target struct {
	*environment
	// context is as helmfile has it, and written as the project does.
	context, written string
	named            bool
	wave             int
}

// IsBuiltHelmfile reports whether a file holds what `helmfile build` printed.
func IsBuiltHelmfile(path string) bool { return helmfile.IsBuilt(path) }

// FromBuiltHelmfile drafts a project from what `helmfile build` printed.
func FromBuiltHelmfile(name string, input io.Reader, settings Settings) (*Draft, error) {
	states, err := helmfile.Read(input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nGive it what 'helmfile -e ENV build' prints.", name, err)
	}
	// The build lists every environment, and does not say which one it used.
	names := helmfile.Environments(states)
	if settings.Environment == "" && len(names) > 1 {
		return nil, fmt.Errorf("The helmfile has the environments %s; name the one that was built with -e.", strings.Join(sets.List(names), ", "))
	}
	only, _ := names.PopAny()
	c := &conversion{Draft: newDraft(settings), settings: settings, built: true}
	c.addEnvironment(cmp.Or(settings.Environment, only, "default"), states)
	c.assemble()
	return c.Draft, nil
}

// FromHelmfile runs helmfile, drafts a project of the environments or else of all, and checks it against helmfile.
func FromHelmfile(ctx context.Context, path string, environments []string, settings Settings, warn func(string)) (*Draft, error) {
	program, err := helmfile.Open(path, settings.Namespace)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	c, asked := &conversion{Draft: newDraft(settings), settings: settings}, len(environments) > 0
	if !asked {
		environments = program.Environments(ctx)
	}
	var failures []error
	for _, name := range environments {
		states, err := program.Build(ctx, name, nil)
		if err != nil {
			failures = append(failures, fmt.Errorf("helmfile cannot evaluate the environment %s: %w", name, err))
			c.note("not carried over: the environment %s, which helmfile cannot evaluate here", name)
			continue
		}
		idle, err := program.Trace(ctx, name, states)
		if err != nil {
			return nil, err
		}
		for _, v := range idle {
			c.note("%s", unfollowed(v))
		}
		c.addEnvironment(name, states)
	}
	if len(c.environments) == 0 || asked && len(failures) > 0 || ctx.Err() != nil {
		return nil, cmp.Or(context.Cause(ctx), errors.Join(failures...))
	}
	for _, failure := range failures {
		warn(failure.Error())
	}
	c.assemble()
	if err := c.check(ctx, program, warn); err != nil {
		return nil, err
	}
	c.assemble()
	return c.Draft, nil
}

// unfollowed tells of something that the helmfile reads at each run, and the project does not.
func unfollowed(v *helmfile.Variable) string {
	if v.Value == nil {
		return fmt.Sprintf("the helmfile has %s, and the project file does not: check for a result, such as true or a number, that is written as it came out today", describe(v))
	}
	return fmt.Sprintf("the helmfile reads %s, and the project file does not", describe(v))
}

func (c *conversion) addEnvironment(name string, states []*helmfile.State) {
	e := &environment{name: Label(name, "default"), original: name, states: states, fromEnv: map[string]string{}}
	c.environments = append(c.environments, e)
	for _, r := range helmfile.Releases(states) {
		e.entries = append(e.entries, &entry{Release: r, c: c, target: c.targetOf(e, r), section: section{fields: map[string]any{}}})
	}
	// A cluster without an app is none of the environment's.
	e.clusters = slices.DeleteFunc(e.clusters, func(t *target) bool {
		return !slices.ContainsFunc(e.entries, func(one *entry) bool { return one.target == t && one.Enabled() }) &&
			(t != e.clusters[0] || slices.ContainsFunc(e.entries, (*entry).Enabled))
	})
	for _, one := range e.entries {
		one.identify()
	}
	for _, one := range e.entries {
		if one.isListed() {
			one.convert()
		}
	}
	e.orderClusters()
	c.addVariables(e)
	for _, s := range states {
		for _, key := range []string{"releases", "helmfiles", "helmDefaults"} {
			if n := s.Root.At(key); n != nil && len(n.DecidedBy) > 0 {
				c.note("%s", settled(key, n.DecidedBy[0]))
			}
		}
	}
}

func (c *conversion) targetOf(e *environment, r *helmfile.Release) *target {
	given, node := r.Context(e.original)
	name := cmp.Or(given, c.settings.Context, e.name)
	if i := slices.IndexFunc(e.clusters, func(t *target) bool { return t.context == name }); i >= 0 {
		return e.clusters[i]
	}
	t := &target{environment: e, context: name, written: literal(name), named: given != "", wave: 1}
	if t.named {
		t.written = e.text(node)
	}
	e.clusters = append(e.clusters, t)
	return t
}

// orderClusters puts a cluster in a later wave than those whose apps come before its own. Where two clusters wait for
// each other, the first need wins, and the apps of the others cannot be deployed.
func (e *environment) orderClusters() {
	before := map[*target][]*target{}
	var follows func(t, other *target) bool
	follows = func(t, other *target) bool {
		return t == other || slices.ContainsFunc(before[t], func(earlier *target) bool { return follows(earlier, other) })
	}
	for _, one := range e.entries {
		for _, need := range one.after {
			switch {
			case need.target == one.target || !need.Enabled() || slices.Contains(before[one.target], need.target):
			case follows(need.target, one.target):
				one.block("it must follow %s on another cluster, which must follow this one", need.name)
			default:
				before[one.target] = append(before[one.target], need.target)
			}
		}
	}
	for range e.clusters {
		for t, earlier := range before {
			for _, other := range earlier {
				t.wave = max(t.wave, other.wave+1)
			}
		}
	}
}

package helmfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// tracer finds where variables land: it builds again with other values in their place, and compares.
type tracer struct {
	*Program
	environment string
	states      []*State
	// untraced are the private variables for which helmfile takes no other value.
	untraced []*Variable
	// left counts the builds that may still be spent on variables that are not private.
	left int
}

// maxBuilds bounds the time for a large helmfile. The variables that it does not reach are written as they came out.
const maxBuilds = 100

// Trace fills in the nodes of built states. It returns what the helmfiles read and the nodes may not show: the variables that
// changed nothing, and a call such as exec.
func (p *Program) Trace(ctx context.Context, environment string, states []*State) ([]*Variable, error) {
	source := sources(p.path)
	for _, s := range states {
		source += s.source()
	}
	var actions []string
	for _, found := range action.FindAllStringSubmatch(source, -1) {
		actions = append(actions, found[1])
	}
	if len(actions) == 0 {
		return nil, nil
	}
	t, code := &tracer{Program: p, environment: environment, states: states, left: maxBuilds}, strings.Join(actions, "\n")
	for _, s := range states {
		s.findWholeMaps(code)
	}
	fromEnv := environmentVariables(actions)
	for _, v := range fromEnv {
		t.traceEnv(ctx, v)
	}
	var private, public []*Variable
	known := source + " true false nil map 0 " + environment
	for _, v := range variablesOf(states, environment) {
		for _, r := range Releases(states) {
			if r.Condition == v.Name {
				r.Node.At("condition").Whole = v
			}
		}
		if v.Private {
			private = append(private, v)
			continue
		} else if v.isNamedIn(code) {
			public = append(public, v)
		}
		known += fmt.Sprintln("", v.path, v.Value)
	}
	t.trace(ctx, private)
	t.tracePublic(ctx, public, code)
	for _, v := range slices.Concat(fromEnv, private) {
		t.traceConditions(ctx, v, actions)
	}
	calls := t.locateUntraced(source)
	idle := slices.Concat(fromEnv, slices.DeleteFunc(public, func(v *Variable) bool { return !strings.Contains(code, v.Name) }))
	words := sets.New(word.FindAllString(known, -1)...)
	for _, s := range states {
		withhold(s.Root, nil, slices.Concat(t.untraced, calls), words)
		s.Root.Walk(func(_ []string, n *Node) {
			for _, used := range slices.Concat(n.Variables(), n.DecidedBy) {
				idle = slices.DeleteFunc(idle, func(v *Variable) bool { return v.Name == used.Name })
			}
		})
	}
	return append(idle, calls...), context.Cause(ctx)
}

// traceEnv tries a text, and then the booleans that a key such as `installed` needs.
func (t *tracer) traceEnv(ctx context.Context, v *Variable) {
	accepted := false
	for i, other := range []any{placeholder(0), true, false} {
		c, err := t.try(ctx, change{v, other})
		if err != nil {
			continue
		}
		if c.keep(); len(c.found) > 0 {
			return
		}
		accepted = accepted || i == 0
	}
	if !accepted {
		t.untraced = append(t.untraced, v)
	}
}

var (
	condition = regexp.MustCompile(`(^|[ (|])(if|with|eq|ne|empty|ternary|contains|has\w*)\b`)
	errNested = errors.New("other helmfiles have run")
)

// traceConditions tries what a placeholder does not reach: no value, and each text that a condition compares the variable with.
func (t *tracer) traceConditions(ctx context.Context, v *Variable, actions []string) {
	if _, isText := v.Value.(string); !isText {
		return
	}
	assigned := slices.ContainsFunc(actions, func(text string) bool { return strings.HasPrefix(text, "$") && names(text, v.Name) })
	others := sets.New[string]()
	for _, text := range actions {
		if condition.MatchString(text) && (names(text, v.Name) || assigned && strings.Contains(text, "$")) {
			others.Insert("")
			for _, found := range quoted.FindAllStringSubmatch(text, -1) {
				others.Insert(found[1])
			}
		}
	}
	for _, other := range sets.List(others.Delete(v.Name)) {
		if c, err := t.try(ctx, change{v, other}); err == nil {
			c.keep()
		} else if errors.Is(err, errNested) {
			t.untraced = append(t.untraced, v)
		}
	}
}

// tracePublic starts with the texts, which mostly need one build. A boolean that is named needs one of its own.
func (t *tracer) tracePublic(ctx context.Context, variables []*Variable, actions string) {
	var texts, rest []*Variable
	var switches [][]*Variable
	for _, v := range variables {
		if _, isText := v.Value.(string); isText {
			texts = append(texts, v)
		} else if (v.Value == true || v.Value == false) && names(actions, v.Name) {
			switches = append(switches, []*Variable{v})
		} else {
			rest = append(rest, v)
		}
	}
	for _, batch := range slices.Concat([][]*Variable{texts}, switches, [][]*Variable{rest}) {
		t.trace(ctx, batch)
	}
}

// trace changes all the variables at once, and halves them until it can tell what each has done.
func (t *tracer) trace(ctx context.Context, variables []*Variable) {
	if len(variables) == 0 || ctx.Err() != nil {
		return
	}
	if !variables[0].Private {
		if t.left--; t.left < 0 {
			return
		}
	}
	c, err := t.try(ctx, changesOf(variables)...)
	switch {
	case err == nil && (len(variables) == 1 || !c.unexplained):
		c.keep()
	case len(variables) > 1:
		t.trace(ctx, variables[:len(variables)/2])
		t.trace(ctx, variables[len(variables)/2:])
	case variables[0].Private:
		t.untraced = append(t.untraced, variables[0])
	}
}

func changesOf(variables []*Variable) (changes []change) {
	for i, v := range variables {
		var other any = placeholder(slices.IndexFunc(variables[:i+1], func(first *Variable) bool { return first.Name == v.Name }))
		switch value := v.Value.(type) {
		case bool:
			other = !value
		case []any:
			other = []any{other}
		}
		changes = append(changes, change{v, other})
	}
	return changes
}

// try builds with the changes, and compares.
func (t *tracer) try(ctx context.Context, changes ...change) (*comparison, error) {
	var env []string
	values := map[string]any{}
	for _, c := range changes {
		if c.Action != "" {
			env = append(env, fmt.Sprint(c.Name, "=", c.other))
		} else if err := unstructured.SetNestedField(values, c.other, c.path...); err != nil {
			return nil, err
		}
	}
	path := t.scratch + "/variables.yaml"
	text, err := yaml.Marshal(values)
	if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		return nil, err
	}
	states, err := t.Build(ctx, t.environment, env, "--state-values-file", path)
	if err != nil {
		return nil, err
	} else if len(states) != len(t.states) {
		return nil, errNested
	}
	return compare(t.states, states, changes), nil
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// withhold goes through what may come from one of the private suspects in a way that is not known. There it lets only those
// values be written whose words all stand in the plain text of the helmfiles and their variables.
func withhold(n *Node, path []string, suspects []*Variable, known sets.Set[string]) {
	suspects = slices.Concat(slices.DeleteFunc(slices.Clone(n.DecidedBy), func(v *Variable) bool { return !v.Private }), suspects)
	for key, child := range n.children {
		withhold(child, append(path, key), suspects, known)
	}
	if len(suspects) == 0 {
		return
	}
	var own string
	if len(n.children) == 0 {
		own = n.Text(func(text string) string { return text }, func(*Variable) string { return " " })
	}
	// Below an item of values, the keys are the user's too.
	if i := slices.Index(path, "values"); i >= 0 && len(path) > i+2 {
		n.SecretKey = !known.HasAll(word.FindAllString(strings.TrimLeft(path[len(path)-1], "0123456789"), -1)...)
	}
	i := slices.IndexFunc(suspects, func(v *Variable) bool {
		text, _ := v.Value.(string)
		return text != "" && strings.Contains(own, text)
	})
	if i >= 0 || n.SecretKey || !known.HasAll(word.FindAllString(own, -1)...) {
		n.Withheld, n.DecidedBy = true, append(n.DecidedBy, suspects[max(i, 0)])
	}
}

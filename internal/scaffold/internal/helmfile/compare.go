package helmfile

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// change is a variable, and the value that a second build had in its place.
type change struct {
	*Variable
	other any
}

// placeholder is fit for a name, a path and any place in YAML.
func placeholder(i int) string { return fmt.Sprintf("zqtraced%dzq", i) }

var placeholders = regexp.MustCompile(`zqtraced\d+zq`)

// comparison explains how a second build differs from the first.
type comparison struct {
	changes []change
	// found are the edits to the first build's nodes, which keep makes.
	found       []func()
	unexplained bool
}

func compare(states, others []*State, changes []change) *comparison {
	c := &comparison{changes: changes}
	for i, s := range states {
		for key, n := range s.Root.children {
			if key != "renderedvalues" && key != "templates" {
				c.nodes(n, others[i].Root.At(key))
			}
		}
	}
	return c
}

func (c *comparison) keep() {
	for _, edit := range c.found {
		edit()
	}
}

func (c *comparison) nodes(n, other *Node) {
	switch {
	case other == nil:
		c.decides(n)
	case n.isWholeMap(), reflect.DeepEqual(n.Value, other.Value), c.whole(n, other), c.parts(n, other):
	case len(n.children) == 0 || reflect.TypeOf(n.Value) != reflect.TypeOf(other.Value):
		c.decides(n)
	default:
		_, isList := n.Value.([]any)
		for key, child := range n.children {
			if isList && len(n.children) != len(other.children) {
				c.nodes(child, sameItem(child, other))
			} else {
				c.nodes(child, other.At(key))
			}
		}
		if len(other.children) > len(n.children) {
			c.decides(n)
		}
	}
}

// sameItem finds an item in a list that has grown or shrunk.
func sameItem(item, list *Node) *Node {
	name := func(n *Node) any {
		if name := n.At("name"); name != nil {
			return name.Value
		}
		return n.Value
	}
	for _, other := range list.Items() {
		if reflect.DeepEqual(name(item), name(other)) {
			return other
		}
	}
	return nil
}

// whole finds a list or a boolean that is a variable. One of several booleans could be any of them.
func (c *comparison) whole(n, other *Node) bool {
	for _, change := range c.changes {
		switch value := change.other.(type) {
		case []any:
			if !reflect.DeepEqual(n.Value, change.Value) || !reflect.DeepEqual(other.Value, value) {
				continue
			}
		case bool:
			if len(c.changes) > 1 || fmt.Sprint(n.Value, " ", other.Value) != fmt.Sprint(!value, " ", value) || change.Action != "" && !change.isOrDefaultsTo(!value) {
				continue
			}
		default:
			continue
		}
		c.found = append(c.found, func() { n.Whole = change.Variable })
		return true
	}
	return false
}

func (v *Variable) isOrDefaultsTo(value bool) bool {
	return v.Value == fmt.Sprint(value) || v.Value == "" && strings.Contains(v.Action, fmt.Sprint(value))
}

// parts finds the variables of a text, if the other one is the same with placeholders for them.
func (c *comparison) parts(n, other *Node) bool {
	text, _ := other.Value.(string)
	if len(n.children) > 0 || !placeholders.MatchString(text) {
		return false
	}
	// Two nested helmfiles may have two values for one name.
	for _, changes := range [][]change{c.changes, reversed(c.changes)} {
		var variables []*Variable
		pattern := placeholders.ReplaceAllStringFunc(regexp.QuoteMeta(text), func(found string) string {
			i := slices.IndexFunc(changes, func(one change) bool { return one.other == found })
			if i < 0 {
				return found
			}
			if variables = append(variables, changes[i].Variable); changes[i].Value == "" {
				return "(.*)" // the default of an environment variable that is not set
			}
			return "(" + regexp.QuoteMeta(fmt.Sprint(changes[i].Value)) + ")"
		})
		matcher, err := regexp.Compile("(?s)^" + pattern + "$")
		if err != nil {
			return false
		}
		own := fmt.Sprint(n.Value)
		if n.Value == nil {
			own = ""
		}
		if at := matcher.FindStringSubmatchIndex(own); at != nil {
			c.found = append(c.found, func() { n.addParts(variables, at[2:], len(own)) })
			return true
		}
	}
	return false
}

func reversed(changes []change) []change {
	changes = slices.Clone(changes)
	slices.Reverse(changes)
	return changes
}

// addParts leaves what an earlier build has found, since private variables are traced first.
func (n *Node) addParts(variables []*Variable, offsets []int, length int) {
	for i, v := range variables {
		part := Part{v, offsets[2*i], offsets[2*i+1]}
		if n.Whole != nil || slices.ContainsFunc(n.Parts, func(p Part) bool { return p.Start < part.End && part.Start < p.End }) {
			continue
		}
		if n.Parts = append(n.Parts, part); part.End-part.Start == length && len(variables) == 1 && len(n.Parts) == 1 {
			n.Whole = v
		}
	}
	slices.SortStableFunc(n.Parts, func(a, b Part) int { return a.Start - b.Start })
}

// decides notes a difference that no variable's value accounts for.
func (c *comparison) decides(n *Node) {
	// A value in which an earlier build has found the variable follows it.
	if len(c.changes) == 1 && slices.Contains(n.Variables(), c.changes[0].Variable) {
		return
	}
	c.unexplained = true
	c.found = append(c.found, func() { n.DecidedBy = append(n.DecidedBy, c.changes[0].Variable) })
}

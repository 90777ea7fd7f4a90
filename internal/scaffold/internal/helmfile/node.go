package helmfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
)

// Node is a value of a built helmfile, with what [Program.Trace] has learnt of it. A nil one is a value that is not there.
type Node struct {
	Value any
	// Whole is the variable that the value is.
	Whole *Variable
	// Parts are the variables in a text, in their order.
	Parts []Part
	// DecidedBy names the variables that change the value in another way, as through a condition or a function.
	DecidedBy []*Variable
	// Withheld means that it may hold a secret or an environment variable, so it must not be written.
	Withheld bool
	// SecretKey means that this holds for its key too.
	SecretKey bool

	children map[string]*Node
}

// Part is a variable between two offsets of a text.
type Part struct {
	*Variable
	Start, End int
}

// Variable is a value of the helmfile's environment, or an environment variable.
type Variable struct {
	// Name has dots between its keys.
	Name  string
	Value any
	// Private is false only for a value that stands in a file as it is.
	Private bool
	// Action is how a template reads an environment variable, and is empty for any other.
	Action string
	// Defaults are those that the templates give an environment variable. A plain read gives the empty one.
	Defaults []string

	path []string
}

// newNode copies a value, with each key as a text, as it is for Helm.
func newNode(value any) *Node {
	n := &Node{Value: value, children: map[string]*Node{}}
	add := func(key, item any) any {
		n.children[fmt.Sprint(key)] = newNode(item)
		return n.At(key).Value
	}
	if items, isList := value.([]any); isList {
		n.Value = lists.Map(items, func(item any) any { return add(len(n.children), item) })
	} else if in := reflect.ValueOf(value); in.Kind() == reflect.Map {
		content := map[string]any{}
		for key, item := range in.Seq2() {
			content[fmt.Sprint(key)] = add(key, item.Interface())
		}
		n.Value = content
	}
	return n
}

// At follows keys and indexes.
func (n *Node) At(path ...any) *Node {
	for _, step := range path {
		if n == nil {
			break
		}
		n = n.children[fmt.Sprint(step)]
	}
	return n
}

// Items returns those of a list.
func (n *Node) Items() (items []*Node) {
	for n.At(len(items)) != nil {
		items = append(items, n.At(len(items)))
	}
	return items
}

// Walk visits a node and all below it. The path is valid only during the call.
func (n *Node) Walk(visit func(path []string, n *Node)) { n.walk(nil, visit) }

func (n *Node) walk(path []string, visit func([]string, *Node)) {
	if n == nil {
		return
	}
	visit(path, n)
	for _, key := range slices.Sorted(maps.Keys(n.children)) {
		n.children[key].walk(append(path, key), visit)
	}
}

// Text joins the value's own pieces and its variables, each as the functions give them.
func (n *Node) Text(own func(string) string, variable func(*Variable) string) string {
	if n.Whole != nil {
		return variable(n.Whole)
	}
	var out strings.Builder
	text, end := fmt.Sprint(n.Value), 0
	for _, part := range n.Parts {
		out.WriteString(own(text[end:part.Start]) + variable(part.Variable))
		end = part.End
	}
	return out.String() + own(text[end:])
}

// Variables returns those that the value is, or that its text has.
func (n *Node) Variables() (all []*Variable) {
	if n == nil {
		return nil
	} else if n.Whole != nil {
		return []*Variable{n.Whole}
	}
	for _, part := range n.Parts {
		all = append(all, part.Variable)
	}
	return all
}

func (n *Node) isWholeMap() bool {
	_, isMap := n.Value.(map[string]any)
	return isMap && n.Whole != nil
}

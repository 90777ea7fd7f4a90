package valuecheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// usage is a tree of the keys that templates read, starting at a chart's
// context, whose key "Values" holds the values.
type usage struct {
	keys map[string]*usage
	// whole means that the value is printed or looped over, so any key in it may matter.
	whole bool
}

// anyKey stands for a key that a template computes.
const anyKey = "*"

func (u *usage) key(name string) *usage {
	if u.keys[name] == nil {
		if u.keys == nil {
			u.keys = map[string]*usage{}
		}
		u.keys[name] = &usage{}
	}
	return u.keys[name]
}

// operand is what a template's expression may stand for: places in the
// context, or a dict that the template built of such operands.
type operand struct {
	places []*usage
	dict   map[string]operand
}

// maxPlaces keeps a chain of merges from growing without bound.
const maxPlaces = 64

func (o operand) field(name string) operand {
	var result operand
	for key, entry := range o.dict {
		if key == name || name == anyKey || key == anyKey {
			result = result.or(entry)
		}
	}
	for _, place := range o.places {
		result = result.or(operand{places: []*usage{place.key(name)}})
	}
	return result
}

func (o operand) or(other operand) operand {
	result := operand{places: slices.Clone(o.places), dict: maps.Clone(o.dict)}
	for _, place := range other.places {
		if len(result.places) >= maxPlaces {
			place.whole = true
		} else if !slices.Contains(result.places, place) {
			result.places = append(result.places, place)
		}
	}
	for key, entry := range other.dict {
		if result.dict == nil {
			result.dict = map[string]operand{}
		}
		result.dict[key] = result.dict[key].or(entry)
	}
	return result
}

func (o operand) useWhole() {
	for _, place := range o.places {
		place.whole = true
	}
	for _, entry := range o.dict {
		entry.useWhole()
	}
}

// tracer follows values through templates without running them, so that it also sees the branches that are turned off.
type tracer struct {
	defined map[string]*parse.Tree
	// done holds each named template with each argument that it was traced for, and active those being traced.
	done, active map[string]bool
}

func newTracer() *tracer {
	return &tracer{defined: map[string]*parse.Tree{}, done: map[string]bool{}, active: map[string]bool{}}
}

// add parses a template with its definitions. One that does not parse is left to the render to report.
func (t *tracer) add(name, text string) {
	tree, trees := parse.New(name), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err == nil {
		maps.Copy(t.defined, trees)
	}
}

// scope holds a template's variables, and under "." its dot.
type scope map[string]*operand

func (t *tracer) include(name string, argument operand) {
	call := fmt.Sprintf("%s %v", name, argument)
	switch tree := t.defined[name]; {
	case t.done[call]:
	case tree == nil || t.active[name]:
		argument.useWhole()
	default:
		t.done[call], t.active[name] = true, true
		t.walk(tree.Root, scope{".": new(argument), "$": new(argument)})
		t.active[name] = false
	}
}

func (t *tracer) walk(list *parse.ListNode, s scope) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if value := t.pipeline(node.Pipe, s); len(node.Pipe.Decl) == 0 {
				value.useWhole()
			}
		case *parse.TemplateNode:
			t.include(node.Name, t.pipeline(node.Pipe, s))
		case *parse.IfNode:
			t.branch(&node.BranchNode, s)
		case *parse.WithNode:
			t.branch(&node.BranchNode, s)
		case *parse.RangeNode:
			t.branch(&node.BranchNode, s)
		}
	}
}

func (t *tracer) branch(node *parse.BranchNode, outer scope) {
	s := maps.Clone(outer)
	value := t.pipeline(node.Pipe, s)
	t.walk(node.ElseList, maps.Clone(s))
	switch node.NodeType {
	case parse.NodeRange:
		value.useWhole()
		s["."] = new(value.field(anyKey))
		for _, variable := range node.Pipe.Decl {
			s[variable.Ident[0]] = new(*s["."])
		}
	case parse.NodeWith:
		s["."] = &value
	}
	t.walk(node.List, s)
}

func (t *tracer) pipeline(pipe *parse.PipeNode, s scope) (value operand) {
	if pipe == nil {
		return value
	}
	for i, command := range pipe.Cmds {
		var arguments []operand
		for _, node := range command.Args[1:] {
			arguments = append(arguments, t.operand(node, s))
		}
		if i > 0 {
			arguments = append(arguments, value)
		}
		if function, ok := command.Args[0].(*parse.IdentifierNode); ok {
			value = t.call(function.Ident, command.Args[1:], arguments)
		} else {
			value = t.operand(command.Args[0], s)
		}
	}
	for _, variable := range pipe.Decl {
		if known := s[variable.Ident[0]]; pipe.IsAssign && known != nil {
			*known = known.or(value)
		} else {
			s[variable.Ident[0]] = new(value)
		}
	}
	return value
}

func (t *tracer) operand(node parse.Node, s scope) (value operand) {
	var fields []string
	switch node := node.(type) {
	case *parse.PipeNode:
		return t.pipeline(node, s)
	case *parse.DotNode:
		return *s["."]
	case *parse.FieldNode:
		value, fields = *s["."], node.Ident
	case *parse.ChainNode:
		value, fields = t.operand(node.Node, s), node.Field
	case *parse.VariableNode:
		if known := s[node.Ident[0]]; known != nil {
			value, fields = *known, node.Ident[1:]
		}
	}
	for _, name := range fields {
		value = value.field(name)
	}
	return value
}

var (
	// testFunctions look at no key of their arguments.
	testFunctions = strings.Fields("not eq ne lt le gt ge empty len kindIs kindOf typeIs typeOf all any unset")
	// passingFunctions return one of their arguments, or a mix of them.
	passingFunctions = strings.Fields("default coalesce ternary and or required deepCopy mustDeepCopy omit pick merge mustMerge mergeOverwrite mustMergeOverwrite")
)

// call traces a function. nodes lacks an argument that was piped in.
func (t *tracer) call(function string, nodes []parse.Node, arguments []operand) (result operand) {
	literal := func(i int) string {
		if i < len(nodes) {
			if text, ok := nodes[i].(*parse.StringNode); ok {
				return text.Text
			}
		}
		return anyKey
	}
	last := len(arguments) - 1
	switch {
	case last < 0 || slices.Contains(testFunctions, function):
	case slices.Contains(passingFunctions, function):
		result = passThrough(function, arguments)
	case function == "include":
		t.include(literal(0), arguments[last])
	case function == "hasKey":
		arguments[0].field(literal(1))
	case function == "index" || function == "get":
		result = arguments[0]
		for i := 1; i <= last; i++ {
			result = result.field(literal(i))
		}
	case function == "dig" && last > 0:
		result = arguments[last]
		for i := range last - 1 {
			result = result.field(literal(i))
		}
		result = result.or(arguments[last-1])
	case function == "dict":
		for i := 0; i < last; i += 2 {
			result = result.or(operand{dict: map[string]operand{literal(i): arguments[i+1]}})
		}
	case function == "set":
		arguments[last].useWhole()
	default:
		for _, argument := range arguments {
			argument.useWhole()
		}
	}
	return result
}

func passThrough(function string, arguments []operand) (result operand) {
	for i, argument := range arguments {
		// A merge also changes its first argument, which is then read under its own name.
		if i > 0 && strings.Contains(strings.ToLower(function), "merge") {
			argument.useWhole()
		}
		result = result.or(argument)
	}
	return result
}

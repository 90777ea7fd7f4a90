package file

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/values"
)

// reference matches the escape $${, a variable, and a ${ that is never closed.
var reference = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}?`)

// maxExpanded bounds a string, which could repeat a long value many times.
const maxExpanded = maxFileBytes

// binding is the value of a variable, or of a part of it.
type binding struct {
	name  string
	value any
}

// soleVariable returns the variable's name, if a node is a string that holds a variable and nothing else.
func soleVariable(node *yaml.Node) (name string, found bool) {
	name, opens := strings.CutPrefix(node.Value, "${")
	name, closes := strings.CutSuffix(name, "}")
	return name, opens && closes && varName.MatchString(name)
}

// Variables returns the names of those in a text as it was written.
func (t Text) Variables() (names []string) {
	for _, match := range reference.FindAllString(t.Value, -1) {
		if name, found := soleVariable(&yaml.Node{Value: match}); found {
			names = append(names, name)
		}
	}
	return names
}

// variable returns what a node stands for, if it is only a known variable or typed has made it for a part of one.
func (d *decoder) variable(node *yaml.Node) (b binding, found bool) {
	if b, found = d.parts[node]; found {
		return b, true
	}
	if b.name, found = soleVariable(node); found {
		b.value, found = lookup(d.vars, b.name)
	}
	return b, found
}

// typed returns the value of a string that is only a variable, if that value is no string. Otherwise it returns node.
func (d *decoder) typed(node *yaml.Node) *yaml.Node {
	b, found := d.variable(node)
	if !found {
		return node
	}
	typed := &yaml.Node{Line: node.Line}
	part := func(value any) *yaml.Node {
		made := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: node.Line}
		d.parts[made] = binding{b.name, value}
		return made
	}
	switch value := b.value.(type) {
	case nil:
		typed.Kind, typed.Tag, typed.Value = yaml.ScalarNode, "!!null", "null"
	case map[string]any:
		typed.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			typed.Content = append(typed.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: node.Line}, part(value[key]))
		}
	case []any:
		typed.Kind = yaml.SequenceNode
		for _, item := range value {
			typed.Content = append(typed.Content, part(item))
		}
	default:
		scalar := values.AsScalar(value)
		if _, isText := scalar.Typed().(string); isText {
			return node
		}
		typed.Kind, typed.Value = yaml.ScalarNode, scalar.Text
	}
	return typed
}

// awaitsVariable reports whether an app's key cannot be judged, since it is only a variable that is not known.
func (d *decoder) awaitsVariable(node *yaml.Node) bool {
	_, sole := soleVariable(node)
	_, known := d.variable(node)
	return sole && !known && d.inApp && d.expand(node).Unresolved
}

// expansion is a string with its variables put in.
type expansion struct {
	Text
	// secrets are the secret variables in it, and other is what it would be if they had other values.
	secrets []binding
	other   string
}

// expand replaces variables in one pass, so that a value is never searched for further ones.
func (d *decoder) expand(node *yaml.Node) expansion {
	e := expansion{Text: Text{Line: node.Line}}
	var text, other strings.Builder
	literal := func(part string) { text.WriteString(part); other.WriteString(part) }
	put := func(b binding) {
		scalar, usable := d.asText(b, node.Line)
		if e.Unresolved = e.Unresolved || !usable; scalar.Secret {
			e.secrets = append(e.secrets, b)
			text.WriteString(scalar.Text)
			fmt.Fprint(&other, values.Varied(scalar))
		} else {
			literal(scalar.Text)
		}
	}
	if b, found := d.parts[node]; found {
		put(b)
	}
	end := 0
	for _, at := range reference.FindAllStringIndex(node.Value, -1) {
		match := node.Value[at[0]:at[1]]
		literal(node.Value[end:at[0]])
		if end = at[1]; match == "$${" && d.vars != nil {
			literal("${")
		} else if b, found := d.find(match, node.Line, text.Len()); found {
			put(b)
		} else {
			literal(match)
			e.Unresolved = true
		}
	}
	literal(node.Value[end:])
	e.Value, e.other = text.String(), other.String()
	return e
}

// find returns the variable that a match of reference names, in a text that has some size so far.
func (d *decoder) find(match string, line, size int) (binding, bool) {
	name, closed := strings.CutSuffix(match[len("${"):], "}")
	switch value, known := lookup(d.vars, name); {
	case d.vars == nil:
	case !closed:
		d.mistakes.Addf(line, "${ is not closed; write $${ for the text itself")
	case !known && !d.incomplete:
		d.mistakes.Unknown(line, "variable", name, namesNear(d.vars, name))
	case size > maxExpanded:
		d.mistakes.Addf(line, "its variables make the value longer than %d bytes", maxExpanded)
	default:
		return binding{name, value}, known
	}
	return binding{}, false
}

func (d *decoder) asText(b binding, line int) (_ values.Scalar, usable bool) {
	switch b.value.(type) {
	case nil:
		d.mistakes.Addf(line, `the variable %s has no value: write "" for an empty one`, b.name)
	case map[string]any, []any:
		d.mistakes.Addf(line, "the variable %s has a map or a list where a text is needed", b.name)
	default:
		return values.AsScalar(b.value), true
	}
	return values.Scalar{}, false
}

// leaf returns the expansion as one of a chart's values.
func (e expansion) leaf() any {
	if len(e.secrets) == 0 {
		return e.Value
	}
	scalar := values.Scalar{Value: e.Value, Text: e.Value, Secret: true}
	if e.other != e.Value {
		scalar.Other = e.other
	}
	for _, b := range e.secrets {
		scalar.Holds = append(scalar.Holds, values.AsScalar(b.value).Holds...)
	}
	return scalar
}

// login matches the user and the password in a URL, which no output shows.
var login = regexp.MustCompile(`://[^/]*@`)

// public expands a string that plans and records show, and so cannot hold a secret.
func (d *decoder) public(node *yaml.Node, key string) Text {
	e := d.expand(node)
	if len(e.secrets) > 0 && (!login.MatchString(e.Value) || login.ReplaceAllString(e.Value, "") != login.ReplaceAllString(e.other, "")) {
		d.mistakes.Addf(node.Line, "the variable %s is secret, and %s cannot be masked; set it in a file that is not encrypted", e.secrets[0].name, key)
		return Text{Value: node.Value, Line: node.Line, Unresolved: true}
	}
	return e.Text
}

// publicText is public for a key that was read before its variables were known.
func (d *decoder) publicText(written Text, key string) Text {
	return d.public(&yaml.Node{Kind: yaml.ScalarNode, Value: written.Value, Line: written.Line}, key)
}

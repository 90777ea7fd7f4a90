package file

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Vars are the values of ${name} on one cluster.
type Vars map[string]Variable

// Variable is a value for ${name}. Inside a longer string, and where a key wants text, it is its Text.
type Variable struct {
	Text
	// tag is the YAML type of a variable that is no string.
	tag string
}

// plainNumber matches the numbers that print as they were written. Any other, such as the version 1.10 or the
// code 007, would lose digits as a number, and so stays text.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,17})$|^-?(0|[1-9][0-9]{0,5})\.[0-9]{0,8}[1-9]$`)

func (v *Variable) decode(d *decoder, node *yaml.Node, key string) {
	v.Text.decode(d, node, key)
	if tag := node.ShortTag(); tag == "!!bool" || (tag == "!!int" || tag == "!!float") && plainNumber.MatchString(node.Value) {
		v.tag = tag
	}
}

func textVariable(value string) Variable { return Variable{Text: Text{Value: value}} }

// reference matches the escape $${, a variable, and a ${ that is never closed.
var reference = regexp.MustCompile(`\$\$\{|\$\{[^{}]*\}?`)

var varName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// maxExpanded bounds a string, which could repeat a long value many times.
const maxExpanded = maxFileBytes

// with returns a copy in which more variables are set.
func (v Vars) with(more Vars) Vars {
	all := maps.Clone(v)
	maps.Copy(all, more)
	return all
}

// soleVariable returns the variable's name, if a node is a string that holds a variable and nothing else.
func soleVariable(node *yaml.Node) (name string, found bool) {
	name, opens := strings.CutPrefix(node.Value, "${")
	name, closes := strings.CutSuffix(name, "}")
	return name, opens && closes && varName.MatchString(name)
}

// typed returns the value of a string that is only a variable, if that value is no string. Otherwise it returns node.
func (d *decoder) typed(node *yaml.Node) *yaml.Node {
	if name, found := soleVariable(node); found && d.vars[name].tag != "" {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: d.vars[name].tag, Value: d.vars[name].Value, Line: node.Line}
	}
	return node
}

// awaitsVariable reports whether an app's key cannot be judged, since it is only a variable that is not known.
func (d *decoder) awaitsVariable(node *yaml.Node) bool {
	_, found := soleVariable(node)
	return found && d.inApp && d.expand(node.Value, node.Line).Unresolved
}

// expand replaces variables in one pass, so that a value is never searched for further ones.
func (d *decoder) expand(value string, line int) Text {
	text := Text{Value: value, Line: line}
	if d.vars == nil {
		text.Unresolved = strings.Contains(value, "${")
		return text
	}
	size := 0
	text.Value = reference.ReplaceAllStringFunc(value, func(match string) string {
		name, closed := strings.CutSuffix(match[len("${"):], "}")
		replacement, known := d.vars[name]
		switch size += len(replacement.Value); {
		case match == "$${":
			return "${"
		case !closed:
			d.mistakes.Addf(line, "${ is not closed; write $${ for the text itself")
		case !known:
			d.mistakes.Unknown(line, "variable", name, slices.Collect(maps.Keys(d.vars)))
		case size > maxExpanded:
			d.mistakes.Addf(line, "its variables make the value longer than %d bytes", maxExpanded)
		default:
			return replacement.Value
		}
		text.Unresolved = true
		return match
	})
	return text
}

func (f *File) checkVarNames(vars Vars) {
	for name, text := range vars {
		if name == "environment" || name == "context" {
			f.Addf(text.Line, "the variable %s is built in, and cannot be set", name)
		} else if !varName.MatchString(name) {
			f.Addf(text.Line, "%q is no name for a variable: use letters, digits, _, . and -", name)
		}
	}
}

package file

import (
	"math"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/values"
)

// leaf is a type that reads itself from a node, and has a schema of its own.
type leaf interface {
	decode(d *decoder, node *yaml.Node, key string)
	schema() *schema
}

// Text is a string with its line. A number stays as it was written, so that
// the version 1.10 does not become 1.1.
type Text struct {
	Value string
	// Line is 0 where the key is absent.
	Line int
	// Unresolved means that the value is of no use, for a mistake that has been reported.
	Unresolved bool
}

// Usable reports whether the key is there, with a value that further checks can judge.
func (t Text) Usable() bool { return t.Value != "" && !t.Unresolved }

// Strings returns the values of texts.
func Strings(texts []Text) []string { return lists.Map(texts, func(t Text) string { return t.Value }) }

func (t *Text) decode(d *decoder, node *yaml.Node, key string) {
	if node.Kind != yaml.ScalarNode {
		d.mistakes.Addf(node.Line, "%s must be a string", key)
		*t = Text{Line: node.Line, Unresolved: true}
		return
	}
	*t = d.public(node, key)
}

func (*Text) schema() *schema { return &schema{Type: []string{"string", "number", "boolean"}} }

// Duration is written as in 90s or 1h30m.
type Duration struct{ time.Duration }

func (v *Duration) decode(d *decoder, node *yaml.Node, key string) {
	var text Text
	if text.decode(d, node, key); text.Unresolved {
		return
	}
	var err error
	if v.Duration, err = time.ParseDuration(text.Value); err != nil || v.Duration < 0 {
		d.mistakes.Addf(node.Line, "%s must be a duration such as 90s or 10m, not %q", key, text.Value)
	}
}

func (*Duration) schema() *schema {
	return &schema{Type: "string", Pattern: `^(0|([0-9.]+(ns|us|ms|s|m|h))+|.*\$\{.*)$`}
}

// Value is any of a chart's values.
type Value struct {
	// Data is a tree of package values.
	Data any
	Line int
	node *yaml.Node
}

// LineAt returns the line of a part of the value.
func (v Value) LineAt(path values.Path) int {
	line, _ := values.LineAt(v.node, path)
	return line
}

func (v *Value) decode(d *decoder, node *yaml.Node, _ string) {
	*v = Value{d.data(node), node.Line, node}
}

func (*Value) schema() *schema { return &schema{} }

// Inline is a Value that is a map.
type Inline struct{ Value }

func (v *Inline) decode(d *decoder, node *yaml.Node, key string) {
	v.Value.decode(d, node, key)
	if _, isMap := v.Data.(map[string]any); !isMap && !d.awaitsVariable(node) {
		d.mistakes.Addf(node.Line, "%s must be a map", key)
	}
}

func (*Inline) schema() *schema { return orVariable(&schema{Type: "object"}, true) }

func (d *decoder) data(node *yaml.Node) any {
	if node = d.enter(node); node == nil {
		return nil
	}
	defer d.leave()
	if b, found := d.variable(node); found {
		return b.value
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		content := map[string]any{}
		for _, e := range d.entries(node) {
			content[e.key.Value] = d.data(e.value)
		}
		return content
	case node.Kind == yaml.SequenceNode:
		return lists.Map(node.Content, d.data)
	case tag == "!!int" || tag == "!!float" || tag == "!!bool" || tag == "!!null":
		var value any
		err := node.Decode(&value)
		if number, _ := value.(float64); err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			d.mistakes.Addf(node.Line, "%s is not a value that JSON can hold: put it in quotes", node.Value)
		}
		return value
	}
	return d.expand(node).leaf()
}

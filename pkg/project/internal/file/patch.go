package file

import (
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// YAML is a string that holds a patch. Variables go into the strings that it
// parses to, so that no value can add to its structure.
type YAML struct{ Text }

func (y *YAML) decode(d *decoder, node *yaml.Node, key string) {
	if node.Kind != yaml.ScalarNode || !strings.Contains(node.Value, "${") {
		y.Text.decode(d, node, key)
		return
	}
	var out strings.Builder
	in, encoder := yaml.NewDecoder(strings.NewReader(node.Value)), yaml.NewEncoder(&out)
	var err error
	for err == nil {
		var document yaml.Node
		if err = in.Decode(&document); err == nil {
			d.expandNodes(&document, node, nil)
			err = encoder.Encode(&document)
		}
	}
	y.Text = Text{Value: out.String(), Line: node.Line, Unresolved: !errors.Is(err, io.EOF)}
	if y.Unresolved {
		d.mistakes.Addf(node.Line, "%s holds invalid YAML: %s", key, strings.TrimPrefix(err.Error(), "yaml: "))
	}
}

func (*YAML) schema() *schema { return &schema{Type: "string"} }

// expandNodes puts variables into the YAML that the string outer holds. path names the object's field that node is for.
func (d *decoder) expandNodes(node, outer *yaml.Node, path []string) {
	// Kustomize takes a patch that starts with a bracket for JSON.
	node.Style &^= yaml.FlowStyle
	if typed := d.typed(node); typed != node && !wantsText(path) {
		node.Value, node.Tag, node.Style = typed.Value, typed.Tag, 0
	} else if node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "${") {
		line := outer.Line
		if outer.Style == yaml.LiteralStyle {
			line += node.Line
		}
		node.Value, node.Tag, node.Style = d.expand(node.Value, line).Value, "!!str", yaml.DoubleQuotedStyle
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			d.expandNodes(child, outer, path)
		case i%2 == 0:
			d.expandNodes(child, outer, []string{"name"}) // A key is text, as a name is.
		default:
			d.expandNodes(child, outer, fieldOf(node, node.Content[i-1].Value, path))
		}
	}
}

// fieldOf returns the path of a map's key. The value of a JSON patch's operation is for the field that its path names.
func fieldOf(mapping *yaml.Node, key string, path []string) []string {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(path) == 0 && key == "value" && pair[0].Value == "path" {
			return strings.Split(pair[1].Value, "/")
		}
	}
	return append(slices.Clip(path), key)
}

// In Kubernetes' objects, textFields are strings, and textCollections hold nothing but strings.
var (
	textFields      = strings.Fields("name namespace image value key")
	textCollections = strings.Fields("labels annotations data stringData matchLabels matchExpressions selector nodeSelector args command")
)

func wantsText(path []string) bool {
	return len(path) > 0 && slices.Contains(textFields, path[len(path)-1]) ||
		slices.ContainsFunc(path, func(field string) bool { return slices.Contains(textCollections, field) })
}

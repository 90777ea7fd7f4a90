package file

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/syntax"
	"github.com/deployer/deployer/internal/values"
)

// YAML is a string that holds a patch. Variables go into the strings that it
// parses to, so that no value can add to its structure.
type YAML struct {
	Text
	// Secrets are the secret variables in it, and Other is what it would be if they had other values.
	Secrets []values.Scalar
	Other   string
}

func (y *YAML) decode(d *decoder, node *yaml.Node, key string) {
	if node.Kind != yaml.ScalarNode || !strings.Contains(node.Value, "${") {
		y.Text.decode(d, node, key)
		return
	}
	plain := patcher{decoder: d, outer: node}
	text, err := plain.fill()
	y.Text, y.Secrets = Text{Value: text, Line: node.Line, Unresolved: err != nil}, plain.secrets
	if err != nil {
		d.mistakes.Addf(node.Line, "%s holds invalid YAML: %s", key, strings.TrimPrefix(err.Error(), "yaml: "))
	} else if len(y.Secrets) > 0 {
		y.Other, _ = (&patcher{decoder: d, outer: node, varied: true}).fill() // the same text has just been read
	}
}

func (*YAML) schema() *schema { return &schema{Type: "string"} }

// patcher puts variables into the YAML that the string outer holds.
type patcher struct {
	*decoder
	outer *yaml.Node
	// varied puts in others for the secret ones.
	varied  bool
	secrets []values.Scalar
}

func (p *patcher) fill() (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	documents, err := syntax.Documents([]byte(p.outer.Value))
	for _, document := range documents {
		p.fillNode(document, nil)
		err = cmp.Or(err, encoder.Encode(document))
	}
	return out.String(), err
}

// fillNode takes the path of the object's field that node is for.
func (p *patcher) fillNode(node *yaml.Node, path []string) {
	// Kustomize takes a patch that starts with a bracket for JSON.
	node.Style &^= yaml.FlowStyle
	if _, isPart := p.parts[node]; isPart || node.Kind == yaml.ScalarNode && strings.Contains(node.Value, "${") {
		p.fillString(node, path)
	}
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			p.fillNode(child, path)
		case i%2 == 0:
			p.fillNode(child, []string{"name"}) // A key is text, as a name is.
		default:
			p.fillNode(child, fieldOf(node, node.Content[i-1].Value, path))
		}
	}
}

func (p *patcher) fillString(node *yaml.Node, path []string) {
	if _, isPart := p.parts[node]; !isPart && p.outer.Style == yaml.LiteralStyle {
		node.Line += p.outer.Line
	} else if !isPart {
		node.Line = p.outer.Line
	}
	typed := p.typed(node)
	if typed.Kind != yaml.ScalarNode || isNull(typed) {
		*node = *typed
		return
	}
	e := p.expand(node)
	if values.HasReferences(e.Value) && !values.HasReferences(node.Value) {
		p.mistakes.Addf(node.Line, "a variable here holds a ref+ reference, which is resolved only in a chart's values")
	}
	for _, b := range e.secrets {
		p.secrets = append(p.secrets, values.AsScalar(b.value))
	}
	if p.varied && len(e.secrets) > 0 {
		e.Value = e.other
		if flag, isFlag := values.Negated(values.AsScalar(e.secrets[0].value)).(bool); isFlag && typed != node {
			e.Value = strconv.FormatBool(flag)
		}
	}
	if typed != node && !wantsText(path) {
		node.Value, node.Tag, node.Style = e.Value, "", 0
	} else {
		node.Value, node.Tag, node.Style = e.Value, "!!str", yaml.DoubleQuotedStyle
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

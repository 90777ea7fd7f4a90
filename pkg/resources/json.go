package resources

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// jsonParser turns JSON into YAML nodes, so that all later steps are shared.
// The YAML parser itself refuses some valid JSON, such as surrogate pairs.
type jsonParser struct {
	tokens *json.Decoder
	text   []byte
	offset int64
	line   int
}

func parseJSON(text []byte) (*yaml.Node, error) {
	p := jsonParser{tokens: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	p.tokens.UseNumber()
	return p.node()
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	end := p.tokens.InputOffset()
	p.line += countLines(p.text[p.offset:end])
	p.offset = end

	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, p.fill(node)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Value, node.Style, node.Tag = string(token), yaml.TaggedStyle, floatTag
	case bool:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (p *jsonParser) fill(parent *yaml.Node) error {
	for p.tokens.More() {
		child, err := p.node()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := p.tokens.Token() // The closing bracket.
	return err
}

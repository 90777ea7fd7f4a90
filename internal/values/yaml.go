package values

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/syntax"
)

// LineError is a mistake on a line of YAML.
type LineError struct {
	Line    int
	Problem string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// ParseVariables reads a file of variables. As in helmfile, that is YAML 1.2, where yes and no are texts.
func ParseVariables(text []byte) (map[string]any, error) {
	roots, err := parseDocuments(text)
	switch {
	case len(roots) == 0:
		return map[string]any{}, err
	case len(roots) > 1:
		return nil, &LineError{roots[1].Line, "a file of variables has one document, and this is a second"}
	case roots[0].Kind != yaml.MappingNode:
		return nil, &LineError{roots[0].Line, "a file of variables must hold a map of keys"}
	}
	return mapOf(roots[0])
}

// ExplainYAML rewords the errors of the YAML parser that quote a file, since any value may be a password.
func ExplainYAML(problem string) error {
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		return errors.New(`an alias names no anchor; quote a value that starts with "*"`)
	case strings.Contains(problem, "invalid map key"), strings.Contains(problem, "unsupported map key"):
		return errors.New(keyIsNoText)
	case strings.HasPrefix(problem, "cannot decode"):
		return errors.New(tagDoesNotFit)
	case strings.Contains(problem, "invalid Yaml document separator"):
		return errors.New(`a line starts with "---" and goes on; indent the lines of a key or a certificate`)
	}
	return errors.New(problem)
}

const (
	keyIsNoText   = `a key is not a text; quote a value that starts with "{" or "["`
	tagDoesNotFit = `a value does not fit its tag; quote one that starts with "!"`
)

// parseDocuments returns the roots of the documents that are not empty.
func parseDocuments(text []byte) ([]*yaml.Node, error) {
	documents, err := syntax.Documents(text)
	if err != nil {
		return nil, ExplainYAML(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return lists.Map(documents, func(document *yaml.Node) *yaml.Node { return document.Content[0] }), nil
}

// TreeOf returns a node's content, with a Scalar for each leaf. Its aliases must have been checked. The error is a LineError.
func TreeOf(node *yaml.Node) (any, error) {
	switch node.Kind {
	case yaml.AliasNode:
		return TreeOf(node.Alias)
	case yaml.MappingNode:
		return mapOf(node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = TreeOf(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	scalar := Scalar{Text: node.Value}
	if node.Decode(&scalar.Value) != nil {
		return nil, &LineError{node.Line, tagDoesNotFit}
	} else if scalar.Value == nil {
		return nil, nil
	}
	return scalar, nil
}

func mapOf(node *yaml.Node) (map[string]any, error) {
	content, merged := map[string]any{}, []any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		value, err := TreeOf(pair[1])
		_, repeated := content[key.Value]
		switch list, isList := value.([]any); {
		case err != nil:
			return nil, err
		case key.ShortTag() == "!!merge" && isList:
			merged = append(merged, list...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case key.Kind != yaml.ScalarNode:
			return nil, &LineError{key.Line, keyIsNoText}
		case repeated:
			return nil, &LineError{key.Line, key.Value + " is set a second time"}
		default:
			content[key.Value] = value
		}
	}
	for _, source := range merged {
		more, isMap := source.(map[string]any)
		if !isMap {
			return nil, &LineError{node.Line, "<< must be a map, or a list of maps"}
		}
		maps.Copy(more, content)
		content = more
	}
	return content, nil
}

package resources

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/deployer/deployer/internal/manifest/syntax"
)

const (
	unrenderedTemplate = `found "{{" where YAML is expected: render the template first, or quote the value`
	// templateLine matches "{{" at the start of a key, a value or a list item.
	templateLine = `^\s*(-\s+)*(("[^"]*"|[^\s"'#][^\s]*):\s+)?\{\{`
)

// ErrInvalidYAML is behind the error for a text that the YAML parser refuses.
var ErrInvalidYAML = errors.New("invalid YAML")

// explainSyntax returns the line of a syntax error, and a description that
// quotes nothing of the text.
func explainSyntax(text []byte, err error) (int, error) {
	line, problem := splitYAMLError(err)
	lines := slices.Collect(bytes.Lines(text))
	if len(text) <= syntax.MaxSearchBytes {
		line = syntax.FirstFailingLine(lines, err, func(text []byte) error {
			_, err := parseYAML(text)
			return err
		})
		// A template that happens to be valid YAML fails only on a later line.
		above, _ := parseYAML(bytes.Join(lines[:line-1], nil))
		if template := findTemplate(above); template != nil {
			return template.Line, errors.New(unrenderedTemplate)
		}
	}
	line = min(line, len(lines))
	if regexp.MustCompile(templateLine).Match(lines[line-1]) {
		return line, errors.New(unrenderedTemplate)
	}
	if at, cause := syntax.Cause(lines, line); at > 0 {
		line, problem = at, problem+"; "+cause
	}
	if jsonLine := brokenJSONLine(text); jsonLine > 0 {
		return jsonLine, errors.New("invalid JSON: " + problem)
	}
	return line, fmt.Errorf("%w: %s", ErrInvalidYAML, problem)
}

func splitYAMLError(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(problem, "unknown anchor") {
		// The anchor's name may be a password that starts with a star.
		return 1, `an alias names no anchor of this document; quote a value that starts with "*"`
	}
	if rest, found := strings.CutPrefix(problem, "line "); found {
		var number string
		number, problem, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	return max(line, 1), problem
}

// brokenJSONLine returns the line at which a text stops being JSON, or 0 if it
// does not look like JSON.
func brokenJSONLine(text []byte) int {
	_, err := jsonLength(text)
	broken, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || !regexp.MustCompile(`^\s*\{\s*"`).Match(text) {
		return 0
	}
	return 1 + countLines(text[:max(broken.Offset-1, 0)])
}

// isTemplate recognises "{{ x }}", which YAML reads as a map with a map for a key.
func isTemplate(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 &&
		len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}

func findTemplate(node *yaml.Node) *yaml.Node {
	if node == nil || isTemplate(node) {
		return node
	}
	for _, child := range node.Content {
		if template := findTemplate(child); template != nil {
			return template
		}
	}
	return nil
}

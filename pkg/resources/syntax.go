package resources

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	unrenderedTemplate = `found "{{" where YAML is expected: render the template first, or quote the value`
	// maxSearchBytes bounds the documents that are parsed many times to place an error.
	maxSearchBytes = mebibyte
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
	if len(text) <= maxSearchBytes {
		line = firstFailingLine(lines, err)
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
	if cause := hiddenCause(lines[max(line-2, 0):line]); cause != "" {
		problem += "; " + cause
	}
	if jsonLine := brokenJSONLine(text); jsonLine > 0 {
		return jsonLine, errors.New("invalid JSON: " + problem)
	}
	return line, fmt.Errorf("%w: %s", ErrInvalidYAML, problem)
}

// hiddenCause names what an editor or a web page may have left on the failing
// line, or the one before it, that is hard to see or that the parser does not name.
func hiddenCause(lines [][]byte) string {
	for _, known := range []struct{ pattern, cause string }{
		{`(?m)^ *\t`, "indent with spaces, not tabs"},
		{"(?m)^```", "remove the Markdown fence"},
		{`:\x{a0}|(?m)^ *\x{a0}`, "replace the no-break space with a plain one"},
		{`\r[^\n]`, "save the file with LF or CRLF line ends, not CR"},
		{`(?m)^\s*//`, `a comment cannot start with "//"`},
	} {
		if regexp.MustCompile(known.pattern).Match(bytes.Join(lines, nil)) {
			return known.cause
		}
	}
	return ""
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

// firstFailingLine finds how many lines it takes to get the same error. The
// parser's own number is often the start of the enclosing block, or absent.
func firstFailingLine(lines [][]byte, want error) int {
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseYAML(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == want.Error()
	})
}

// brokenJSONLine returns the line at which a text stops being JSON, or 0 if it
// does not look like JSON.
func brokenJSONLine(text []byte) int {
	_, err := jsonLength(text)
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok || !regexp.MustCompile(`^\s*\{\s*"`).Match(text) {
		return 0
	}
	return 1 + countLines(text[:max(syntax.Offset-1, 0)])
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

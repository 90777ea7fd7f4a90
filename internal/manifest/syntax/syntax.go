// Package syntax reads and writes YAML text. It finds what an editor or a web page has left in a file, which is hard to see and
// which the parser does not name.
package syntax

import (
	"bytes"
	"regexp"
	"slices"
	"sort"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxSearchBytes bounds the texts that are parsed many times to place an error.
	MaxSearchBytes = 1 << 20
	noBreakSpace   = "replace the no-break space with a plain one"
)

// Failure returns the line and the cause of such a mistake in a text that the parser refuses, or else line 0.
func Failure(text []byte) (line int, cause string) {
	if len(text) > MaxSearchBytes {
		return 0, ""
	}
	failure := func(text []byte) error {
		_, err := Documents(text)
		return err
	}
	if err := failure(text); err != nil {
		lines := slices.Collect(bytes.Lines(text))
		return Cause(lines, FirstFailingLine(lines, err, failure))
	}
	return 0, ""
}

// FirstFailingLine finds how many lines it takes to get the same error. The
// parser's own number is often the start of the enclosing block, or absent.
func FirstFailingLine(lines [][]byte, want error, parse func([]byte) error) int {
	return 1 + sort.Search(len(lines)-1, func(i int) bool {
		err := parse(bytes.Join(lines[:i+1], nil))
		return err != nil && err.Error() == want.Error()
	})
}

// Cause looks at the failing line and the one before it. It returns line 0 if it finds nothing.
func Cause(lines [][]byte, failing int) (line int, cause string) {
	for _, known := range []struct{ pattern, cause string }{
		{`^ *\t`, "indent with spaces, not tabs"},
		{"^\ufeff?```", "remove the Markdown fence"},
		{`:\x{a0}|^ *-?\x{a0}`, noBreakSpace},
		{`\r[^\n]`, "save the file with LF or CRLF line ends, not CR"},
		{`^\s*//`, `a comment cannot start with "//"`},
	} {
		for line := failing; line >= max(failing-1, 1); line-- {
			if regexp.MustCompile(known.pattern).Match(lines[line-1]) {
				return line, known.cause
			}
		}
	}
	return 0, ""
}

// misreadScalar matches a key that is indented with, or followed by, a no-break space. YAML takes that space for a letter.
var misreadScalar = regexp.MustCompile(`^(-?\x{a0}|[\w./-]+(:\x{a0}|\x{a0}$))`)

// Misread returns the line and the cause where a text parses, but not as it looks. Otherwise it returns line 0.
func Misread(text []byte) (line int, cause string) {
	if !bytes.Contains(text, []byte("\u00a0")) {
		return 0, ""
	}
	documents, _ := Documents(text)
	if line = firstMisread(&yaml.Node{Content: documents}); line == 0 {
		return 0, ""
	}
	return line, noBreakSpace
}

func firstMisread(parent *yaml.Node) int {
	for i, node := range parent.Content {
		// After its key on the same line, such a text is a value, as in French prose.
		afterKey := parent.Kind == yaml.MappingNode && i%2 == 1 && parent.Content[i-1].Line == node.Line
		if node.Kind == yaml.ScalarNode && node.Style == 0 && !afterKey && misreadScalar.MatchString(node.Value) {
			return node.Line
		} else if line := firstMisread(node); line > 0 {
			return line
		}
	}
	return 0
}

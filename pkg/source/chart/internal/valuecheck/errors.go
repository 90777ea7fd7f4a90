package valuecheck

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/deployer/deployer/pkg/option"
)

// Any value may be a password, so an error about one names its place and does not quote it.

// schemaQuotes are the complaints of a schema that hold the value.
var schemaQuotes = []struct {
	pattern *regexp.Regexp
	without string
}{
	{regexp.MustCompile(`(?m)^(\s*- at '.*?': )'.*' (does not match pattern )`), "${1}the value $2"},
	{regexp.MustCompile(`(?m)^(\s*- at '.*?': )'.*' (is not valid [\w-]+):.*`), "${1}the value $2"},
	{regexp.MustCompile(`(?m)^(\s*- at '.*?': (?:minimum|maximum|exclusiveM\w+|multipleOf): )got \S+ `), "$1"},
}

// SchemaProblems rewords the error of a check against values.schema.json.
func SchemaProblems(err error) string {
	text := strings.TrimSpace(err.Error())
	for _, quote := range schemaQuotes {
		text = quote.pattern.ReplaceAllString(text, quote.without)
	}
	return text
}

var quotedText = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// ExplainSet rewords the error of an option such as Set. The parser takes what follows a comma for the next key, and quotes that.
func ExplainSet(name option.Name, text string, err error) error {
	key, value, _ := strings.Cut(text, "=")
	if name == option.SetFile || !strings.Contains(value, ",") || !quotedText.MatchString(err.Error()) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf(`%s %s: what follows a comma is not KEY=VALUE; write a comma in a value as \, or use %s`, name, key, option.SetLiteral)
}

// ExplainYAML rewords the errors of the YAML parser that quote a values file.
func ExplainYAML(problem string) error {
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		return errors.New(`an alias names no anchor; quote a value that starts with "*"`)
	case strings.Contains(problem, "invalid map key"), strings.Contains(problem, "unsupported map key"):
		return errors.New(`a key is not a text; quote a value that starts with "{" or "["`)
	case strings.HasPrefix(problem, "cannot decode"):
		return errors.New(`a value does not fit its tag; quote one that starts with "!"`)
	case strings.Contains(problem, "invalid Yaml document separator"):
		return errors.New(`a line starts with "---" and goes on; indent the lines of a key or a certificate`)
	}
	return errors.New(problem)
}

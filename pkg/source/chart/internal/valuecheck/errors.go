package valuecheck

import (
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

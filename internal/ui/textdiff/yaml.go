package textdiff

import (
	"crypto/rand"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v2"

	"github.com/deployer/deployer/internal/manifest/escape"
)

// YAML returns the same text as sigs.k8s.io/yaml, but calls its encoder directly and skips the slow conversion through
// JSON. Characters that could disguise a line are written as YAML's own escapes, so the text still means the same.
func YAML(content map[string]any) (string, error) {
	text, err := yaml.Marshal(content)
	if err != nil || !strings.ContainsFunc(string(text), escape.Disguises) {
		return string(text), err
	}
	// The encoder escapes only what it cannot print. So each such character is replaced with a NUL, a random marker and
	// its code, which forces a quoted string. The escaped NUL and the marker then become \u.
	word := rand.Text()
	text, err = yaml.Marshal(mapStrings(content, func(s string) string {
		var out strings.Builder
		for _, r := range s {
			if escape.Disguises(r) {
				fmt.Fprintf(&out, "\x00%s%04X", word, r)
			} else {
				out.WriteRune(r)
			}
		}
		return out.String()
	}))
	return strings.ReplaceAll(string(text), `\0`+word, `\u`), err
}

func mapStrings(value any, to func(string) string) any {
	switch value := value.(type) {
	case string:
		return to(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = mapStrings(item, to)
		}
		return list
	case map[string]any:
		content := make(map[string]any, len(value))
		for key, item := range value {
			content[to(key)] = mapStrings(item, to)
		}
		return content
	}
	return value
}

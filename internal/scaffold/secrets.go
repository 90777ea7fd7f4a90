package scaffold

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// shortValue is the length below which a value counts only as a whole word:
// any long key holds "1" or "ab" by chance.
const shortValue = 6

// secretFilter keeps a release's secret values out of its values file.
type secretFilter struct {
	// contents are the values of the release's Secrets, encoded and decoded.
	contents  []string
	decrypted []redact.Value
	// leftOut are the paths of what it has dropped.
	leftOut []string
}

func newSecretFilter(objects []*resources.Object, decrypted []redact.Value) *secretFilter {
	f := &secretFilter{decrypted: decrypted}
	for _, o := range objects {
		if o.GetKind() != "Secret" {
			continue
		}
		for _, field := range []string{"data", "stringData"} {
			for _, value := range manifest.Map(o.Object, field) {
				f.add(fmt.Sprint(value))
			}
		}
	}
	return f
}

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{2,}={0,2}`)

// add also takes what is encoded inside a value, as a password is in a Docker config.
func (f *secretFilter) add(content string) {
	f.contents = append(f.contents, content)
	for _, run := range base64Run.FindAllString(content, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(run); err == nil && utf8.Valid(decoded) {
			f.add(string(decoded))
		}
	}
}

// filter returns a value without its secret parts, and whether anything of it stays.
func (f *secretFilter) filter(value any, path []string) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if item, stays := f.filter(value[key], append(path, key)); stays {
				kept[key] = item
			}
		}
		return kept, len(kept) > 0 || len(value) == 0
	case []any:
		// A later values file replaces a list and never merges into it, so a list goes as a whole.
		before := len(f.leftOut)
		for _, item := range value {
			f.filter(item, path)
		}
		if len(f.leftOut) == before {
			return value, true
		}
		f.leftOut = f.leftOut[:before]
	case nil:
		return value, true
	default:
		scalar := redact.Given(value, "."+strings.Join(path, "."))
		decrypted := slices.ContainsFunc(f.decrypted, func(v redact.Value) bool { return v.IsAt(scalar.Field.Path, value) })
		if _, flag := value.(bool); !decrypted && (flag || !f.holds(scalar.Text)) {
			return value, true
		}
	}
	f.leftOut = append(f.leftOut, strings.Join(path, "."))
	return nil, false
}

// holds reports whether a Secret has a text, as it is or as templates escape and indent it.
func (f *secretFilter) holds(text string) bool {
	quoted, _ := json.Marshal(text)
	forms := []string{strings.TrimSpace(text), url.QueryEscape(text), strings.Trim(string(quoted), `"`), strings.Trim(strconv.Quote(text), `"`), strings.ReplaceAll(text, "'", "''")}
	return slices.ContainsFunc(f.contents, func(content string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return contains(content, form) })
	})
}

func contains(content, text string) bool {
	if strings.TrimSpace(text) == "" {
		return false
	}
	if len(text) < shortValue {
		return strings.Contains(content, text) && regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(text)+`($|\W)`).MatchString(content)
	}
	for line := range strings.Lines(text) {
		if !strings.Contains(content, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}

package summary

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/redact"
)

// maxValue is the longest value that stands on its field's line.
const maxValue = 160

// wholeValue describes a value that is added, removed or changed as a whole.
func wholeValue(at path, before, after any) []Field {
	field := newField(Changed, at)
	if before == (absent{}) {
		field.Op = Added
	} else if after == (absent{}) {
		field.Op = Removed
	}
	field.Image = isImage(at, before) || isImage(at, after)
	field.respelt = field.Op == Changed && fields.IsScalar(after) && fields.Satisfies(before, after)
	was, is := inline(before), inline(after)
	switch {
	case isMasked(before) || isMasked(after):
		// The placeholders are numbered by value, so showing them would keep equal changes from being grouped.
		field.Note, field.Image = redact.Mask{}.Note(), false
	case field.Image && !isText(before) && !isText(after), fits(before, was) && fits(after, is):
		field.Old, field.New = was, is
	default:
		field.describe(lineDiff(before, after))
		field.Image, field.digest = false, digest.Of([]any{was, is})
	}
	return append(append([]Field{field}, imagesBelow(at, before, Removed)...), imagesBelow(at, after, Added)...)
}

func isMasked(value any) bool {
	_, masked := redact.AsMask(value)
	return masked
}

// isText reports whether a value is a string of several lines.
func isText(value any) bool {
	text, _ := value.(string)
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n")
}

func fits(value any, written string) bool { return len(written) <= maxValue && !isText(value) }

// inline writes a value on one line, so that no two values look the same.
func inline(value any) string {
	switch value := value.(type) {
	case absent:
		return ""
	case nil:
		return "null"
	case string:
		if json.Valid([]byte(value)) || strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[") {
			return strconv.Quote(value)
		}
		return quoteIfNeeded(value)
	case map[string]any:
		parts := lists.Map(keysOf(value, nil), func(key string) string { return quoteIfNeeded(key) + ": " + inline(value[key]) })
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		return "[" + strings.Join(lists.Map(value, inline), ", ") + "]"
	}
	return fmt.Sprint(value)
}

// quoteIfNeeded quotes text unless it is a single word of printable characters.
func quoteIfNeeded(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

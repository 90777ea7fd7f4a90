package summary

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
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

// imageReference matches an image with a registry and a tag or digest, alone or as a flag's value. Operators often get
// the images that they run from such arguments or environment variables.
var imageReference = regexp.MustCompile(`^(--?[\w.-]+=)?[\w-]+(\.[\w-]+)+(:\d+)?(/[\w.-]+)+(:[\w.-]+|(:[\w.-]+)?@sha256:[0-9a-f]+)$`)

func isImage(at path, value any) bool {
	text, ok := value.(string)
	return ok && !isMasked(value) && (at.namesImage() || imageReference.MatchString(text))
}

// namesImage reports whether a path is a container's image, or one of the fields that custom resources
// commonly use for an image.
func (p path) namesImage() bool {
	if len(p) < 2 || p[0] == ".metadata" {
		return false
	}
	last := p[len(p)-1]
	return last == ".image" || last == ".imageName" || strings.HasSuffix(last, "Image") ||
		p[len(p)-2] == ".image" && slices.Contains([]string{".registry", ".repository", ".name", ".tag", ".digest", ".reference"}, last)
}

// imagesBelow returns the images inside a map or list, which an excerpt of it might not reach.
func imagesBelow(at path, value any, op FieldOp) []Field {
	if _, isString := value.(string); isString {
		return nil
	}
	return imagesIn(at, value, op)
}

func imagesIn(at path, value any, op FieldOp) []Field {
	var fields []Field
	switch value := value.(type) {
	case map[string]any:
		for _, key := range keysOf(value, nil) {
			fields = append(fields, imagesIn(at.key(key), value[key], op)...)
		}
	case []any:
		items, _ := pairItems(nil, value)
		for _, item := range items {
			fields = append(fields, imagesIn(at.item(item.name), item.after, op)...)
		}
	case string:
		if at.namesImage() && !isMasked(value) && !isText(value) {
			field := newField(op, at)
			if field.Image, field.New = true, inline(value); op == Removed {
				field.Old, field.New = field.New, ""
			}
			fields = append(fields, field)
		}
	}
	return fields
}

package summary

import (
	"regexp"
	"slices"
	"strings"
)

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

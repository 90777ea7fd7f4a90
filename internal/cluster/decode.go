package cluster

import (
	"bytes"
	"strconv"
	"sync"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/json"
)

// decodeJSON gives what apimachinery's json.Unmarshal gives for an object, several times as
// fast and in less memory. The objects of a kind repeat their keys, many of their values and
// most of their managedFields, so it makes each of those once.
//
// The maps inside a fieldsV1 are therefore shared between objects, and must not be edited.
func decodeJSON(text []byte) (content map[string]any, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.rest, d.failed = text, false
	content, isMap := d.value(0, false).(map[string]any)
	d.skipSpace()
	whole := isMap && !d.failed && len(d.rest) == 0
	if d.rest = nil; whole {
		return content, nil
	}
	// The library says what is wrong, or reads what is nested too deeply here.
	content = nil
	return content, json.Unmarshal(text, &content)
}

const (
	maxDecodeDepth = 200
	// maxSharedString is the length past which a string seldom comes twice.
	maxSharedString = 64
	// maxShared bounds what a decoder remembers.
	maxShared = 4096
)

var decoders = sync.Pool{New: func() any { return &decoder{shared: map[string]any{}} }}

type decoder struct {
	rest   []byte
	failed bool
	// shared holds values by their JSON text.
	shared map[string]any
}

func (d *decoder) fail() any {
	d.rest, d.failed = nil, true
	return nil
}

func (d *decoder) value(depth int, inFields bool) any {
	d.skipSpace()
	switch {
	case len(d.rest) == 0 || depth > maxDecodeDepth:
		return d.fail()
	case d.rest[0] == '{' && inFields:
		return d.sharedObject(depth)
	case d.rest[0] == '{':
		return d.object(depth, false)
	case d.rest[0] == '[':
		return d.list(depth)
	case d.rest[0] == '"':
		return d.string()
	}
	return d.word()
}

func (d *decoder) object(depth int, inFields bool) map[string]any {
	content := map[string]any{}
	for d.rest = d.rest[1:]; !d.failed && !d.take('}'); {
		if len(content) > 0 && !d.take(',') {
			d.fail()
		}
		key, isString := d.value(depth+1, false).(string)
		if !isString || !d.take(':') {
			d.fail()
		}
		// A custom resource may have a key of that name too, but not beside fieldsType.
		content[key] = d.value(depth+1, inFields || key == "fieldsV1" && content["fieldsType"] == "FieldsV1")
	}
	return content
}

func (d *decoder) sharedObject(depth int) any {
	text := d.rest[:objectLength(d.rest)]
	if known, found := d.shared[string(text)]; found {
		d.rest = d.rest[len(text):]
		return known
	}
	return d.remember(text, d.object(depth, true))
}

func (d *decoder) list(depth int) []any {
	items := []any{}
	for d.rest = d.rest[1:]; !d.failed && !d.take(']'); {
		if len(items) > 0 && !d.take(',') {
			d.fail()
		}
		items = append(items, d.value(depth+1, false))
	}
	return items
}

func (d *decoder) string() any {
	text := d.rest[:stringLength(d.rest)]
	d.rest = d.rest[len(text):]
	if len(text) > maxSharedString {
		return d.unquote(text)
	}
	if known, found := d.shared[string(text)]; found {
		return known
	}
	return d.remember(text, d.unquote(text))
}

func (d *decoder) unquote(text []byte) any {
	// Go's strings and JSON's agree but for a few escapes, and for what is not printable text.
	if utf8.Valid(text) && !needsLibrary(text) {
		if value, err := strconv.Unquote(string(text)); err == nil {
			return value
		}
	}
	return d.byLibrary(text)
}

func needsLibrary(text []byte) bool {
	for i := 0; i < len(text)-1; i++ {
		if text[i] < ' ' {
			return true
		}
		if text[i] == '\\' {
			if i++; bytes.IndexByte([]byte(`"\nrtu`), text[i]) < 0 {
				return true
			}
		}
	}
	return false
}

// word reads a number, true, false or null.
func (d *decoder) word() any {
	text := d.rest[:max(0, bytes.IndexAny(d.rest, ",]}"))]
	d.rest = d.rest[len(text):]
	if known, found := d.shared[string(text)]; found {
		return known
	}
	return d.remember(text, d.byLibrary(text))
}

func (d *decoder) byLibrary(text []byte) (value any) {
	if json.Unmarshal(text, &value) != nil {
		return d.fail()
	}
	return value
}

func (d *decoder) remember(text []byte, value any) any {
	if len(d.shared) >= maxShared {
		clear(d.shared)
	}
	if !d.failed {
		d.shared[string(text)] = value
	}
	return value
}

func (d *decoder) skipSpace() {
	for len(d.rest) > 0 && (d.rest[0] == ' ' || d.rest[0] == '\n' || d.rest[0] == '\t' || d.rest[0] == '\r') {
		d.rest = d.rest[1:]
	}
}

// take passes over a mark if it comes next.
func (d *decoder) take(mark byte) bool {
	d.skipSpace()
	found := len(d.rest) > 0 && d.rest[0] == mark
	if found {
		d.rest = d.rest[1:]
	}
	return found
}

// stringLength measures the string at the start of a text, with its quotes. One that does not end takes all of the text.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// objectLength is stringLength for an object.
func objectLength(text []byte) int {
	for i, open := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += stringLength(text[i:]) - 1
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

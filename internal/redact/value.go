// Package redact holds all masking. It finds the fields that depend on a secret value by comparing two renders,
// searches objects and text for the values themselves, hides both, and keeps masks from being deployed.
package redact

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MinLength is the length in bytes of the shortest value that is searched for.
// A shorter one would match ordinary words, and the gaps would spell it out.
const MinLength = 8

// Value is a secret value.
type Value struct {
	Text string `json:"text"`
	// Field is where the value was given or has landed. One shorter than MinLength is hidden there only.
	Field Field `json:"field,omitzero"`
	// Random means that no other text starts as this one does, so it is also found where a template has cut it short.
	Random bool `json:"random,omitempty"`
	// Derived means that Text is the part of Field that depends on a secret. Other fields are not searched for it.
	Derived bool `json:"derived,omitempty"`
	// Item has the names of the list items on a Derived value's path, as in "/web/PASSWORD".
	Item string `json:"item,omitempty"`
	// Sole means that Field and Item name one value, which is hidden whole if it holds something other than Text.
	Sole bool `json:"sole,omitempty"`
	// Traced means that Derived values cover the fields that hold this one, so objects are not searched for it.
	// It is set for a word such as "postgres", which other fields have by chance.
	Traced bool `json:"traced,omitempty"`
}

// Field is the place where a value was given. In a chart's values it has only a Path.
type Field struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	// Path has a dot before each key, and nothing for a list's index: ".spec.ports.port".
	Path string `json:"path,omitempty"`
}

// NewValue returns the Value of a string, number or boolean that was given in a field.
func NewValue(scalar any, field Field) Value {
	text := scalarText(scalar)
	if len(text) >= MinLength {
		return Value{Text: text}
	}
	return Value{Text: text, Field: field}
}

// Given returns the Value of a scalar at a path of a chart's values.
func Given(scalar any, path string) Value {
	return Value{Text: scalarText(scalar), Field: Field{Path: path}}
}

// IsAt reports whether a chart's values have this one at a path. A subchart's values are below its name,
// and a Value without a path may be anywhere.
func (v Value) IsAt(path string, scalar any) bool {
	return strings.HasSuffix(path, v.Field.Path) && v.Text == scalarText(scalar)
}

// IsIdentity reports whether a path is one of the fields that identify an object. Those are never hidden.
func IsIdentity(path string) bool {
	switch path {
	case ".apiVersion", ".kind", ".metadata.name", ".metadata.generateName", ".metadata.namespace":
		return true
	}
	return false
}

// scalarText spells a number the same whether it is an integer or a float.
func scalarText(scalar any) string {
	if text, ok := scalar.(string); ok {
		return text
	}
	if text, err := json.Marshal(scalar); err == nil {
		return string(text)
	}
	return fmt.Sprint(scalar)
}

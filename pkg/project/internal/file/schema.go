package file

import (
	"encoding/json"
	"reflect"
	"strings"
)

// schema is the part of JSON Schema that the file's types need.
type schema struct {
	Schema      string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        any                `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Patterns    map[string]*schema `json:"patternProperties,omitempty"`
	// Additional is false or a schema.
	Additional any `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of the file.
func Schema() ([]byte, error) {
	root := schemaOf(reflect.TypeFor[Project](), false)
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "A project of deployer"
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// orVariable lets a string with a variable stand in for a value.
func orVariable(value *schema, allowed bool) *schema {
	if !allowed {
		return value
	}
	return &schema{AnyOf: []*schema{value, {Type: "string", Pattern: `\$\{`}}}
}

func schemaOf(t reflect.Type, inApp bool) *schema {
	if own, ok := reflect.New(t).Interface().(leaf); ok {
		return own.schema()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), inApp)
	case reflect.Bool:
		return orVariable(&schema{Type: "boolean"}, inApp)
	case reflect.Int:
		return orVariable(&schema{Type: "integer", Minimum: new(0)}, inApp)
	case reflect.Slice:
		return orVariable(&schema{Type: "array", Items: schemaOf(t.Elem(), inApp)}, inApp)
	case reflect.Map:
		return orVariable(&schema{Type: "object", Additional: schemaOf(t.Elem(), inApp)}, inApp)
	}
	object := &schema{Type: "object", Properties: map[string]*schema{}, Patterns: map[string]*schema{"^" + freePrefix: {}}, Additional: false}
	for _, field := range keyedFields(t) {
		key, property := field.Tag.Get("key"), schemaOf(field.Type, inApp || t == reflect.TypeFor[App]())
		if choices := strings.Fields(field.Tag.Get("enum")); len(choices) > 0 {
			property = orVariable(&schema{Enum: choices}, len(choices) > 1)
		}
		property.Description, object.Properties[key] = field.Tag.Get("doc"), property
		if field.Tag.Get("required") == "true" {
			object.Required = append(object.Required, key)
		}
	}
	if hasShortForm(t) {
		return &schema{AnyOf: []*schema{{Type: "string"}, object}}
	}
	return object
}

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
	// Additional is false or a schema.
	Additional any `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of the file.
func Schema() ([]byte, error) {
	root := schemaOf(reflect.TypeFor[Project]())
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "A project of deployer"
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

func schemaOf(t reflect.Type) *schema {
	if own, ok := reflect.New(t).Interface().(leaf); ok {
		return own.schema()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer", Minimum: new(0)}
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Additional: schemaOf(t.Elem())}
	}
	object := &schema{Type: "object", Properties: map[string]*schema{}, Additional: false}
	for _, field := range keyedFields(t) {
		key, property := field.Tag.Get("key"), schemaOf(field.Type)
		if choices := strings.Fields(field.Tag.Get("enum")); len(choices) == 1 {
			property = &schema{Enum: choices}
		} else if len(choices) > 1 {
			property = &schema{AnyOf: []*schema{{Enum: choices}, {Type: "string", Pattern: `\$\{`}}}
		}
		property.Description, object.Properties[key] = field.Tag.Get("doc"), property
		if field.Tag.Get("required") != "" {
			object.Required = append(object.Required, key)
		}
	}
	return object
}

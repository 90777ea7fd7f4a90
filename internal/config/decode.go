package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// checker is a part of a Config that needs validation beyond the types of its fields.
type checker interface{ check(at place) }

// decode fills a struct from manifest data by its json tags. A JSON decoder would not do: those stop at the first
// mistake, and cannot both ignore case and list unknown fields.
func decode(data any, into reflect.Value, at place) {
	if data == nil {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	before := len(at.errs)
	if s, ok := into.Addr().Interface().(*step); ok {
		s.decode(data, at)
	} else if !decodeShape(data, into, at) {
		at.errorf("must be %s", shapeNames[into.Kind()])
	}
	// Skip the check after a decoding error, or it would report the same field again as missing.
	if c, ok := into.Addr().Interface().(checker); ok && len(at.errs) == before {
		c.check(at)
	}
}

var shapeNames = map[reflect.Kind]string{
	reflect.Struct: "a map",
	reflect.Map:    "a map",
	reflect.Slice:  "a list",
	reflect.String: "a string",
	reflect.Bool:   "true or false",
	reflect.Int64:  "a whole number",
}

func decodeShape(data any, into reflect.Value, at place) bool {
	content, isMap := data.(map[string]any)
	list, isList := data.([]any)
	switch value := reflect.ValueOf(data); {
	case value.Type().AssignableTo(into.Type()):
		into.Set(value)
	case isMap && into.Kind() == reflect.Struct:
		decodeStruct(content, into, at)
	case isMap && into.Kind() == reflect.Map:
		decodeMap(content, into, at)
	case isList && into.Kind() == reflect.Slice:
		decodeList(list, into, at)
	default:
		return false
	}
	return true
}

func decodeStruct(content map[string]any, into reflect.Value, at place) {
	known := reflect.VisibleFields(into.Type())
	for _, key := range slices.Sorted(maps.Keys(content)) {
		i := slices.IndexFunc(known, func(f reflect.StructField) bool {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return name != "" && strings.EqualFold(name, key)
		})
		if i < 0 {
			at.field(key).unknown()
			continue
		}
		decode(content[key], into.FieldByIndex(known[i].Index), at.field(key))
	}
}

func decodeMap(content map[string]any, into reflect.Value, at place) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, key := range slices.Sorted(maps.Keys(content)) {
		value := reflect.New(into.Type().Elem()).Elem()
		decode(content[key], value, at.field(key))
		into.SetMapIndex(reflect.ValueOf(key), value)
	}
}

func decodeList(list []any, into reflect.Value, at place) {
	into.Set(reflect.MakeSlice(into.Type(), len(list), len(list)))
	for i, item := range list {
		if item == nil {
			at.item(i).errorf("is empty")
		}
		decode(item, into.Index(i), at.item(i))
	}
}

package redact

import (
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/resources"
)

// Placeholders numbers hidden values, so that a diff still shows which of them change.
type Placeholders map[string]int

// Field returns what stands for a field's whole value.
func (p Placeholders) Field(hidden any) string {
	return fmt.Sprintf("<-- value not shown (#%d)", p.number(hidden))
}

func (p Placeholders) part(hidden string) string {
	return fmt.Sprintf("<value not shown (#%d)>", p.number(hidden))
}

func (p Placeholders) number(hidden any) int {
	id := digest.Of(hidden)
	if p[id] == 0 {
		p[id] = len(p) + 1
	}
	return p[id]
}

// Object returns a copy of an object with the values hidden, in keys too, but not in its kind and name.
func (r *Redactor) Object(o *resources.Object, placeholders Placeholders) *resources.Object {
	if r == nil || o == nil {
		return o
	}
	hidden := resources.New(r.walker(o, placeholders).mapping(o.Object, place{}))
	hidden.Source = o.Source
	return hidden
}

// ChartValues returns a copy of a chart's values with the secret ones hidden.
func (r *Redactor) ChartValues(values map[string]any) map[string]any {
	if r == nil {
		return values
	}
	return r.walker(resources.New(nil), Placeholders{}).mapping(values, place{})
}

// walker copies the content of one object.
type walker struct {
	*Redactor
	placeholders Placeholders
	kind         string
	// names are those that the object may have had in the input.
	names []string
	// found is called for each field that holds a secret value.
	found func(place)
}

func (r *Redactor) walker(o *resources.Object, placeholders Placeholders) walker {
	base, _ := manifest.BaseKey(o.Key())
	return walker{Redactor: r, placeholders: placeholders, kind: o.GetKind(), names: []string{o.GetName(), base.Name}, found: func(place) {}}
}

func (w walker) value(value any, at place) any {
	if value == nil || w.kind != "" && IsIdentity(at.path) {
		return value
	}
	if items, isList := value.([]any); isList {
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = w.value(item, at)
		}
		return copied
	}
	if slices.Contains(w.fields, at.lastTwo) {
		return w.placeholders.Field(value)
	}
	if content, isMap := value.(map[string]any); isMap {
		return w.mapping(content, at)
	}
	return w.scalar(value, at)
}

// mapping copies a map in the order of its keys, so that the same content gets the same placeholder numbers.
func (w walker) mapping(content map[string]any, at place) map[string]any {
	copied := make(map[string]any, len(content))
	for _, key := range slices.Sorted(maps.Keys(content)) {
		shown, below := key, w
		// Keys at the top level and directly in metadata are the API's own field names, so they are never hidden.
		if w.kind == "" || at.path != "" && at.path != ".metadata" {
			shown = replace(key, w.index.find(key, maxEncodings), w.placeholders.part)
		}
		if shown != key {
			// This key holds a secret value. Report the map itself, since the path of a field below the key would reveal it.
			w.found(at)
			below.found = func(place) {}
		}
		copied[shown] = below.value(content[key], at.child(key))
	}
	return copied
}

func (w walker) scalar(value any, at place) any {
	text := scalarText(value)
	spans := w.index.find(text, maxEncodings)
	givenHere := func(name string) bool { return w.short[Value{Text: text, Field: Field{w.kind, name, at.path}}] }
	whole := slices.ContainsFunc(w.names, givenHere) || slices.Contains(spans, span{0, len(text)})
	if !whole && len(spans) == 0 {
		return value
	}
	if w.found(at); whole {
		return w.placeholders.Field(value)
	}
	return replace(text, spans, w.placeholders.part)
}

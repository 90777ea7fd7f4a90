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
	base, _ := manifest.BaseKey(o.Key())
	w := walker{Redactor: r, placeholders: placeholders, kind: o.GetKind(), names: []string{o.GetName(), base.Name}}
	hidden := resources.New(w.mapping(o.Object, ""))
	hidden.Source = o.Source
	return hidden
}

// ChartValues returns a copy of a chart's values with the secret ones hidden.
func (r *Redactor) ChartValues(values map[string]any) map[string]any {
	if r == nil {
		return values
	}
	return walker{Redactor: r, placeholders: Placeholders{}, names: []string{""}}.mapping(values, "")
}

// walker copies the content of one object.
type walker struct {
	*Redactor
	placeholders Placeholders
	kind         string
	// names are those that the object may have had in the input.
	names []string
}

func (w walker) value(value any, path string) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		return w.mapping(value, path)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = w.value(item, path)
		}
		return items
	}
	return w.scalar(value, path)
}

// mapping goes by the order of the keys, so that the same content gets the same numbers.
func (w walker) mapping(content map[string]any, path string) map[string]any {
	copied := make(map[string]any, len(content))
	for _, key := range slices.Sorted(maps.Keys(content)) {
		shown := key
		// The top two levels hold an object's identity, and their keys are the API's own.
		if w.kind == "" || path != "" && path != ".metadata" {
			shown = replace(key, w.index.find(key, maxEncodings), w.placeholders.part)
		}
		copied[shown] = w.value(content[key], path+"."+key)
	}
	return copied
}

func (w walker) scalar(value any, path string) any {
	if w.kind != "" && IsIdentity(path) {
		return value
	}
	text := scalarText(value)
	spans := w.index.find(text, maxEncodings)
	givenHere := func(name string) bool { return w.short[Value{text, Field{w.kind, name, path}}] }
	switch {
	case slices.ContainsFunc(w.names, givenHere) || slices.Contains(spans, span{0, len(text)}):
		return w.placeholders.Field(value)
	case len(spans) > 0:
		return replace(text, spans, w.placeholders.part)
	}
	return value
}

package redact

import (
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Masked is Object, and also hides all values of the maps that secretMaps finds in an object, such as a Secret's data.
func (r *Redactor) Masked(o *resources.Object, secretMaps func(*resources.Object) []map[string]any, placeholders Placeholders) *resources.Object {
	if len(secretMaps(o)) > 0 {
		o = o.Clone()
	}
	for _, secrets := range secretMaps(o) {
		for _, key := range slices.Sorted(maps.Keys(secrets)) {
			secrets[key] = placeholders.field(secrets[key])
		}
	}
	return r.Object(o, placeholders)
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
	w := r.walker(resources.New(nil), Placeholders{})
	w.searched = r.index
	return w.mapping(values, place{})
}

// walker copies the content of one object.
type walker struct {
	*Redactor
	placeholders Placeholders
	searched     *index
	kind         string
	// owned means that a controller made the object, perhaps from another's template.
	owned bool
	// names are those that the object may have had in the input.
	names []string
	// found is called for each field that holds a secret value.
	found func(place)
}

func (r *Redactor) walker(o *resources.Object, placeholders Placeholders) walker {
	base, _ := manifest.BaseKey(o.Key())
	return walker{
		Redactor: r, placeholders: placeholders, searched: r.inObjects, found: func(place) {},
		kind: o.GetKind(), names: []string{o.GetName(), base.Name}, owned: manifest.Map(o.Object, "metadata")["ownerReferences"] != nil,
	}
}

func (w walker) value(value any, at place) any {
	if value == nil || w.kind != "" && IsIdentity(at.path) {
		return value
	}
	if items, isList := value.([]any); isList {
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = w.value(item, at.element(item))
		}
		return copied
	}
	if slices.Contains(w.fields, at.lastTwo) {
		return w.placeholders.field(value)
	}
	if content, isMap := value.(map[string]any); isMap {
		return w.mapping(content, at)
	}
	return w.scalar(value, at)
}

// mapping copies a map in the order of its keys, so that the same content gets the same placeholder numbers.
func (w walker) mapping(content map[string]any, at place) map[string]any {
	copied, atKeys := make(map[string]any, len(content)), at.keys()
	for _, key := range slices.Sorted(maps.Keys(content)) {
		shown, below := key, w
		if w.kind == "" || !at.hasFixedKeys() {
			shown = replace(key, w.find(key, atKeys), w.placeholders.part)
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
	spans := w.find(text, at)
	givenHere := func(field Field) bool {
		if w.kind == "" {
			return field.Kind == "" && Value{Text: text, Field: field}.IsAt(at.path, value)
		}
		return w.isAt(field, at) || w.owned && tail(field.Path, "") == tail(at.path, "")
	}
	whole := slices.ContainsFunc(w.short[text], givenHere) || slices.Contains(spans, span{0, len(text)})
	if !whole && len(spans) == 0 {
		return value
	} else if _, masked := AsMask(value); masked {
		return value
	}
	if w.found(at); whole {
		return w.placeholders.field(value)
	}
	return replace(text, spans, w.placeholders.part)
}

func (w walker) isAt(field Field, at place) bool {
	return field.Kind == w.kind && field.Path == at.path && slices.Contains(w.names, field.Name)
}

// minCopied is the length from which a derived text is known in any object that has it at a like place, such as
// a renamed one. A shorter one, such as a count of replicas, would be there by chance.
const minCopied = 6

// find returns the parts of a field's text that are secret.
func (w walker) find(text string, at place) []span {
	spans := w.searched.find(text, maxEncodings)
	if len(w.derived) == 0 || w.kind == "" {
		return spans
	}
	searched, sole := len(spans), false
	for _, value := range w.derived[tail(at.path, at.item)] {
		here := w.isAt(value.Field, at)
		if here || w.owned || len(value.Text) >= minCopied {
			spans = append(spans, findWord(text, value.Text)...)
		}
		sole = sole || here && value.Sole
	}
	if sole && len(spans) == searched && text != "" {
		return []span{{0, len(text)}}
	}
	return spans
}

package summary

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
)

// isVersion reports whether a path is that of a version of a CRD.
func isVersion(at path) bool { return len(at) == 3 && at.startsWith(".spec", ".versions") }

func isSchema(at path) bool { return len(at) == 5 && isVersion(at[:3]) && at[4] == ".openAPIV3Schema" }

func wholeVersion(at path, before, after any) Field {
	field := newField(Added, at)
	field.Note, field.digest = "a new version", digest.Of(after)
	if after == (absent{}) {
		field.Op, field.Note, field.digest, field.narrowsAPI = Removed, "the version is removed", digest.Of(before), true
	}
	return field
}

// schemaDiff sorts the differences between two schemas by what they mean to the kind's users.
type schemaDiff struct {
	added, removed []string
	// changed names the fields whose type, default or validation changes, each with those keywords.
	changed      []string
	descriptions int
}

// namedSchemaChanges is how many changed fields of a schema are named. Removed ones all are.
const namedSchemaChanges = 3

func schemaChange(at path, before, after map[string]any) []Field {
	var d schemaDiff
	d.compare(nil, before, after)
	var parts []string
	if len(d.removed) > 0 {
		parts = append(parts, fmt.Sprintf("%s removed (%s)", count(len(d.removed), "field"), strings.Join(d.removed, ", ")))
	}
	if len(d.added) > 0 {
		parts = append(parts, count(len(d.added), "field")+" added")
	}
	if len(d.changed) > 0 {
		parts = append(parts, count(len(d.changed), "field")+" changed")
	}
	if d.descriptions > 0 {
		parts = append(parts, count(d.descriptions, "description")+" reworded")
	}
	field := newField(Changed, at[:len(at)-1])
	field.Note, field.Count = strings.Join(parts, ", "), len(d.removed)+len(d.added)+len(d.changed)+d.descriptions
	if field.Lines = d.changed; len(d.changed) > namedSchemaChanges {
		field.Lines = append(slices.Clip(d.changed[:namedSchemaChanges]), "… "+count(len(d.changed)-namedSchemaChanges, "more field"))
	}
	field.digest, field.narrowsAPI = digest.Of([]any{before, after}), len(d.removed) > 0
	field.long = true
	return []Field{field}
}

func (d *schemaDiff) compare(at path, before, after map[string]any) {
	var keywords []string
	for _, keyword := range keysOf(before, after) {
		wasValue, isValue := valueAt(before, keyword), valueAt(after, keyword)
		was, is, nested := bothAre[map[string]any](wasValue, isValue)
		nested = nested && len(was)+len(is) > 0
		switch {
		case reflect.DeepEqual(wasValue, isValue):
		case keyword == "description":
			d.descriptions++
		case keyword == "properties" && nested:
			d.compareProperties(at, was, is)
		case (keyword == "items" || keyword == "additionalProperties") && nested:
			d.compare(at.item(""), was, is)
		default:
			keywords = append(keywords, quoteIfNeeded(keyword))
		}
	}
	if len(keywords) > 0 {
		d.changed = append(d.changed, strings.TrimSpace("~ "+at.String())+": "+strings.Join(keywords, ", "))
	}
}

func (d *schemaDiff) compareProperties(at path, before, after map[string]any) {
	for _, name := range keysOf(before, after) {
		switch was, is := manifest.Map(before, name), manifest.Map(after, name); {
		case was == nil:
			d.added = append(d.added, at.key(name).String())
		case is == nil:
			d.removed = append(d.removed, at.key(name).String())
		default:
			d.compare(at.key(name), was, is)
		}
	}
}

package summary

import (
	"maps"
	"reflect"
	"slices"
)

// comparer finds the fields in which two versions of an object differ.
type comparer struct {
	// crd means that the object is a CRD, whose schema changes are counted instead of listed.
	crd bool
}

// absent stands for the value on the side that lacks a field, which is not the same as null.
type absent struct{}

func valueAt(content map[string]any, key string) any {
	if value, found := content[key]; found {
		return value
	}
	return absent{}
}

func keysOf(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c comparer) maps(at path, before, after map[string]any) []Field {
	var fields []Field
	for _, key := range keysOf(before, after) {
		if was, is := valueAt(before, key), valueAt(after, key); !reflect.DeepEqual(was, is) {
			fields = append(fields, c.values(at.key(key), was, is)...)
		}
	}
	return fields
}

// values compares two values. It also descends into a map or list that only one side has, so that an added label reads
// the same whether or not the object had labels before.
func (c comparer) values(at path, before, after any) []Field {
	if was, is, ok := bothAre[map[string]any](before, after); ok && len(was)+len(is) > 0 {
		if c.crd && isSchema(at) {
			return schemaChange(at, was, is)
		}
		return c.maps(at, was, is)
	}
	if was, is, ok := bothAre[[]any](before, after); ok && len(was)+len(is) > 0 {
		return c.lists(at, was, is)
	}
	return wholeValue(at, before, after)
}

// bothAre reports whether each side is either a T or absent.
func bothAre[T any](before, after any) (was, is T, ok bool) {
	was, wasOK := before.(T)
	is, isOK := after.(T)
	return was, is, (wasOK || before == absent{}) && (isOK || after == absent{})
}

func (c comparer) lists(at path, before, after []any) []Field {
	var fields []Field
	pairs, reordered := pairItems(before, after)
	for _, pair := range pairs {
		switch at := at.item(pair.name); {
		case reflect.DeepEqual(pair.before, pair.after):
		case pair.before != absent{} && pair.after != absent{}:
			fields = append(fields, c.values(at, pair.before, pair.after)...)
		case c.crd && isVersion(at):
			fields = append(fields, wholeVersion(at, pair.before, pair.after))
		default:
			fields = append(fields, wholeValue(at, pair.before, pair.after)...)
		}
	}
	if reordered {
		field := newField(Changed, at)
		field.Note = "the order of its items changes"
		fields = append(fields, field)
	}
	return fields
}

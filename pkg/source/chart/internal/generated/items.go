package generated

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
)

// Where an object's list has items without a name of their own, a path gives only the position,
// which changes as items come and go. Such an item is known by its values that are not random.

var position = regexp.MustCompile(`#\d+\]`)

func (f *field) hasPosition() bool { return position.MatchString(f.path) }

// shapeOf returns a path without its positions.
func shapeOf(path string) string { return position.ReplaceAllString(path, "]") }

// item identifies a field in a list.
type item struct {
	// values are the fixed ones of the items that the field is in, a line each.
	shape, values string
	// number counts the equal items before it.
	number int
}

// itemsOf returns the items at the paths that are shaped like those of an object's fields. It counts only
// the keys that the manifest has, since the server adds others.
func itemsOf(scalars map[string]manifest.Scalar, fields []*field) map[string]item {
	random := sets.New(lists.Map(fields, func(f *field) string { return shapeOf(f.path) })...)
	rendered := sets.New(lists.Map(slices.Collect(maps.Keys(manifest.Scalars(fields[0].object))), shapeOf)...)
	var paths []string
	values := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(scalars)) {
		if shape, end := shapeOf(path), strings.LastIndexByte(path, ']'); end >= 0 && random.Has(shape) {
			paths = append(paths, path)
		} else if end >= 0 && rendered.Has(shape) {
			values[path[:end+1]] += "\n" + path[end+1:] + " " + scalars[path].Text
		}
	}
	// Position 10 comes after 9.
	slices.SortStableFunc(paths, func(a, b string) int { return len(a) - len(b) })
	items, equals := map[string]item{}, map[item]int{}
	for _, path := range paths {
		it := item{shape: shapeOf(path)}
		for end := range path {
			it.values += values[path[:end+1]]
		}
		items[path] = item{it.shape, it.values, equals[it]}
		equals[it]++
	}
	return items
}

// byObject returns the fields of each object.
func (t *trace) byObject() [][]*field {
	return lists.GroupBy(t.fields, func(f *field) int { return f.index })
}

// describeItems gives each field that has a position its item.
func (t *trace) describeItems() {
	for _, fields := range t.byObject() {
		if slices.ContainsFunc(fields, (*field).hasPosition) {
			items := itemsOf(manifest.Scalars(fields[0].object), fields)
			for _, f := range slices.DeleteFunc(fields, func(f *field) bool { return !f.hasPosition() }) {
				f.item = items[f.path]
			}
		}
	}
}

// findToday gives the fields of one object the texts that they have in the live one.
func findToday(fields []*field, live map[string]manifest.Scalar) {
	var open []*field
	for _, f := range fields {
		f.isRead, f.today = true, live[f.path].Text
		// A name gains or loses its position when another item has the same.
		if f.isMatched = f.today != ""; f.hasPosition() || !f.isMatched && strings.Contains(f.path, "]") {
			open = append(open, f)
		}
	}
	if len(open) == 0 || len(live) == 0 {
		return
	}
	ours, theirs := itemsOf(manifest.Scalars(fields[0].object), fields), itemsOf(live, fields)
	// By shape, growth is how many items the list gains, and gone how many of the live ones have no equal.
	wanted, livePaths, growth, gone := sets.New[item](), map[item]string{}, map[string]int{}, map[string]int{}
	for _, it := range ours {
		wanted.Insert(it)
		growth[it.shape]++
	}
	for path, it := range theirs {
		livePaths[it] = path
		if growth[it.shape]--; !wanted.Has(it) {
			gone[it.shape]++
		}
	}
	for _, f := range open {
		path, shape := livePaths[ours[f.path]], ours[f.path].shape
		f.isMatched = path != "" || gone[shape] == 0 && len(theirs) > 0
		// In a list that is as long as it was, an item that has not moved may have been edited.
		if path == "" && growth[shape] == 0 && !wanted.Has(theirs[f.path]) {
			path = f.path
		}
		f.today, f.itemToday = live[path].Text, theirs[path].values
	}
}

package summary

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// FieldOp is what happens to a field. It is empty for a note on the whole object.
type FieldOp string

// The operations on a field.
const (
	Added   FieldOp = "add"
	Changed FieldOp = "change"
	Removed FieldOp = "remove"
)

// Field is one changed field of an object, or a note about the object. All its text is ready to show: each string is
// one line, with invisible characters escaped. The JSON names are those of the output.
type Field struct {
	Op   FieldOp `json:"op,omitempty"`
	Path string  `json:"path,omitempty"`
	Old  string  `json:"old,omitempty"`
	New  string  `json:"new,omitempty"`
	// Note stands in for values that are masked, long or only counted.
	Note string `json:"note,omitempty"`
	// Lines are a short diff of a long value, or the details of a note.
	Lines []string `json:"lines,omitempty"`
	// Count is how many changed fields at or below Path the note stands for.
	Count int  `json:"count,omitempty"`
	Image bool `json:"image,omitempty"`

	path path
	// digest distinguishes changes whose shortened text is the same.
	digest string
	// narrowsAPI marks a CRD that loses a field or a version.
	narrowsAPI bool
	// long marks a long value or a schema, and runs holds a long value's whole line diff.
	long bool
	runs []run
	// respelt marks a quantity that is only written differently, such as 1 and 1000m.
	respelt bool
}

func newField(op FieldOp, at path) Field {
	return Field{Op: op, Path: at.String(), path: at}
}

func (f Field) identity() string {
	return fmt.Sprintf("%s %q %q %q %q %q %s", f.Op, f.Path, f.Old, f.New, f.Note, f.Lines, f.digest)
}

// weight orders the groups of a section, and the fields of a group.
type weight int

const (
	longValue weight = iota
	ordinary
	narrowing
	imageInText
	imageField
)

func (f Field) weight() weight {
	switch {
	case f.Image && f.path.namesImage():
		return imageField
	case f.Image:
		return imageInText
	case f.narrowsAPI:
		return narrowing
	case f.long:
		return longValue
	}
	return ordinary
}

// Essential reports whether a field is shown however many others there are.
func (f Field) Essential() bool { return f.Op == "" || f.weight() > ordinary }

// maxFields is how many fields a group shows beside the essential ones.
const maxFields = 25

// shorten puts notes and images first. If there are more than maxFields others, it keeps those with the shortest paths
// and replaces the rest with a count for each parent path.
func shorten(fields []Field) []Field {
	var notes, essential, rest []Field
	for _, field := range fields {
		switch {
		case field.Op == "":
			notes = append(notes, field)
		case field.Essential():
			essential = append(essential, field)
		default:
			rest = append(rest, field)
		}
	}
	slices.SortStableFunc(essential, func(a, b Field) int { return cmp.Compare(b.weight(), a.weight()) })
	if len(rest) > maxFields {
		slices.SortStableFunc(rest, func(a, b Field) int { return cmp.Compare(len(a.path), len(b.path)) })
		rest = slices.Concat(rest[:maxFields], countByPlace(rest[maxFields:]))
	}
	return slices.Concat(notes, essential, rest)
}

func countByPlace(fields []Field) []Field {
	var counts []Field
	for _, field := range fields {
		place := field.path[:min(2, max(len(field.path)-1, 1))]
		i := slices.IndexFunc(counts, func(c Field) bool { return slices.Equal(c.path, place) })
		if i < 0 {
			i, counts = len(counts), append(counts, newField(Changed, place))
		}
		counts[i].Count += max(field.Count, 1)
		counts[i].Note = count(counts[i].Count, "more change")
	}
	return counts
}

// path holds the steps to a field as they are written, such as ".spec" and "[web]".
type path []string

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func (p path) key(name string) path {
	if plainKey.MatchString(name) {
		return append(slices.Clip(p), "."+name)
	}
	return p.item(quoteIfNeeded(name))
}

func (p path) item(name string) path { return append(slices.Clip(p), "["+name+"]") }

func (p path) String() string { return strings.TrimPrefix(strings.Join(p, ""), ".") }

func (p path) startsWith(steps ...string) bool {
	return len(p) >= len(steps) && slices.Equal(p[:len(steps)], steps)
}

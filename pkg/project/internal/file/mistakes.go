package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxMistakes ends the report on what is plainly no project file.
const maxMistakes = 100

// Mistakes collects all that is wrong with one file, so that it can be reported at once.
type Mistakes struct {
	path  string
	found map[mistake]bool
}

type mistake struct {
	line int
	text string
}

// Addf notes a mistake on a line, or with line 0 in the file as a whole. A
// repeat is dropped, since an app is checked once for each cluster.
func (m *Mistakes) Addf(line int, format string, args ...any) {
	m.found[mistake{line, fmt.Sprintf(format, args...)}] = true
}

// Unknown notes a name that is none of the known ones, with the nearest of them.
func (m *Mistakes) Unknown(line int, what, name string, known []string) {
	switch near := nearest(name, known); {
	case len(m.found) > maxMistakes:
	case near != "":
		m.Addf(line, "unknown %s %q; did you mean %q?", what, name, near)
	case len(known) == 0:
		m.Addf(line, "unknown %s %q; there is none", what, name)
	default:
		m.Addf(line, "unknown %s %q; choose from %s", what, name, strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", "))
	}
}

// Err returns the mistakes in the order of their lines, or nil.
func (m *Mistakes) Err() error {
	var errs []error
	for _, found := range slices.SortedFunc(maps.Keys(m.found), func(a, b mistake) int { return cmp.Or(a.line-b.line, cmp.Compare(a.text, b.text)) }) {
		if len(errs) == maxMistakes {
			return errors.Join(append(errs, fmt.Errorf("stopped after %d mistakes", maxMistakes))...)
		}
		errs = append(errs, fmt.Errorf("%s: %s", m.At(found.line), found.text))
	}
	return errors.Join(errs...)
}

// At returns "file:line", or only the file for line 0.
func (m *Mistakes) At(line int) string {
	if line == 0 {
		return m.path
	}
	return fmt.Sprintf("%s:%d", m.path, line)
}

// nearest returns the known name that a few edits make of the given one, or nothing.
func nearest(name string, known []string) string {
	best, limit := "", min(max(len(name)/3, 2), 8)
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if gap := len(name) - len(candidate); max(gap, -gap) > limit {
			continue
		}
		if edits := distance(strings.ToLower(name), strings.ToLower(candidate)); edits <= limit && edits < len(name) {
			best, limit = candidate, edits-1
		}
	}
	return best
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

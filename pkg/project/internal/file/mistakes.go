package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/spelling"
	"github.com/deployer/deployer/internal/values"
)

// maxMistakes ends the report on what is plainly no project file.
const maxMistakes = 100

// Mistakes collects all that is wrong with a project, so that it can be reported at once.
//
// The lines of an included file are counted on from those of the file before it, so a line also tells its file.
type Mistakes struct {
	files []source
	found map[mistake]bool
}

// source is a file, and the number of lines before its first and up to its last.
type source struct {
	path        string
	before, end int
}

type mistake struct {
	line int
	text string
	// located means that the text names a file of its own.
	located bool
}

// Addf notes a mistake on a line, or with line 0 in the file as a whole. A
// repeat is dropped, since an app is checked once for each cluster.
func (m *Mistakes) Addf(line int, format string, args ...any) {
	m.found[mistake{line: line, text: fmt.Sprintf(format, args...)}] = true
}

// addLocated notes an error that says where it is. line only gives its place in the report.
func (m *Mistakes) addLocated(line int, err error) { m.found[mistake{line, err.Error(), true}] = true }

// Unknown notes a name that is none of the known ones, with the nearest of them.
func (m *Mistakes) Unknown(line int, what, name string, known []string) {
	switch near := spelling.Nearest(name, known); {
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
		if !found.located {
			found.text = m.At(found.line) + ": " + found.text
		}
		errs = append(errs, errors.New(found.text))
	}
	return errors.Join(errs...)
}

// At returns "file:line", or only the file for line 0.
func (m *Mistakes) At(line int) string { return m.Origin(line).String() }

// Origin returns the file that has a line, and the line's number there.
func (m *Mistakes) Origin(line int) values.Origin {
	file := m.files[max(slices.IndexFunc(m.files, func(s source) bool { return s.before <= line && line <= s.end }), 0)]
	return values.Origin{File: file.path, Line: line - file.before}
}

// Dir returns the folder that a path on a line is relative to.
func (m *Mistakes) Dir(line int) string { return filepath.Dir(m.Origin(line).File) }

// seenFrom names another line in a mistake on this one.
func (m *Mistakes) seenFrom(line, other int) string {
	if there := m.Origin(other); there.File == m.Origin(line).File {
		return fmt.Sprintf("on line %d", there.Line)
	}
	return "at " + m.At(other)
}

package summary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v2"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/textdiff"
)

// The bounds of the line diff of a long value.
const (
	excerptLines = 6
	// wholeLines is the lower limit for a value that is added or removed whole, where its start is enough.
	wholeLines   = 4
	excerptWidth = 140
	// leadIn is how much of a long line is kept before the first character that differs.
	leadIn = 30
)

// lineDiff returns the runs of lines in which two values differ.
func lineDiff(before, after any) []run {
	was, is := linesOf(before, true), linesOf(after, true)
	if slices.Equal(was, is) {
		was, is = linesOf(before, false), linesOf(after, false)
	}
	return lists.Map(lists.GroupBy(changedRuns(textdiff.Lines(was, is)), run.key), func(same []run) run {
		return run{same[0].removed, same[0].added, len(same)}
	})
}

// describe gives a field a count of the lines that differ, and the first of them.
func (f *Field) describe(runs []run) {
	limit := excerptLines
	if f.Op != Changed {
		limit = wholeLines
	}
	f.runs, f.long, f.Lines = runs, true, nil
	var removed, added, shown int
	for _, r := range runs {
		removed, added = removed+r.times*len(r.removed), added+r.times*len(r.added)
		lines := r.lines(limit - len(f.Lines))
		f.Lines, shown = append(f.Lines, lines...), shown+r.times*len(lines)
		if len(lines) > 0 && r.times > 1 {
			f.Lines[len(f.Lines)-1] += fmt.Sprintf("   (%d times)", r.times)
		}
	}
	if more := removed + added - shown; more > 0 {
		f.Lines = append(f.Lines, "… "+count(more, "more line"))
	}
	if f.Note = "(" + count(removed+added, "line") + ")"; f.Op == Changed {
		f.Note = fmt.Sprintf("(%s removed, %d added)", count(removed, "line"), added)
	}
}

// linesOf splits a value into lines. With layOut it indents JSON first, since a dashboard often comes as one line.
// lineDiff calls it again without layOut if that hides the difference.
func linesOf(value any, layOut bool) []string {
	text, isString := value.(string)
	var indented bytes.Buffer
	switch {
	case value == (absent{}):
		return nil
	case !isString && layOut:
		encoded, _ := yaml.Marshal(value) // Manifest data always encodes.
		text = string(encoded)
	case !isString:
		text = inline(value)
	case layOut && !isText(value) && json.Indent(&indented, []byte(text), "", " ") == nil:
		text = indented.String()
	}
	if layOut {
		text = strings.TrimSuffix(text, "\n")
	}
	return strings.Split(text, "\n")
}

// run is a block of removed lines and the lines that replace them. times counts the places with that same edit.
type run struct {
	removed, added []string
	times          int
}

func changedRuns(lines []textdiff.Line) []run {
	var runs []run
	for i, line := range lines {
		if line.Op != textdiff.Same && (i == 0 || lines[i-1].Op == textdiff.Same) {
			runs = append(runs, run{})
		}
		switch last := len(runs) - 1; line.Op {
		case textdiff.Removed:
			runs[last].removed = append(runs[last].removed, line.Text)
		case textdiff.Added:
			runs[last].added = append(runs[last].added, line.Text)
		}
	}
	return runs
}

// lines returns at most room lines of the run, divided between removed and added ones. It returns none unless
// at least one of each fits.
func (r run) lines(room int) []string {
	if room < min(len(r.removed), 1)+min(len(r.added), 1) {
		return nil
	}
	removed := min(len(r.removed), max(room-len(r.added), room/2))
	added := min(len(r.added), room-removed)
	return slices.Concat(side("- ", r.removed[:removed], r.added), side("+ ", r.added[:added], r.removed))
}

func side(sign string, lines, others []string) []string {
	shown := make([]string, len(lines))
	for i, line := range lines {
		var other string
		if i < len(others) {
			other = others[i]
		}
		shown[i] = sign + escape.Runes(window(line, other), func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) })
	}
	return shown
}

// window cuts a long line to the part where it starts to differ from another.
func window(line, other string) string {
	runes, others := []rune(line), []rune(other)
	if len(runes) <= excerptWidth && len(others) <= excerptWidth {
		return line
	}
	same := 0
	for same < min(len(runes), len(others)) && runes[same] == others[same] {
		same++
	}
	if same > leadIn {
		runes = append([]rune("…"), runes[same-leadIn:]...)
	}
	if len(runes) > excerptWidth {
		runes = append(runes[:excerptWidth], '…')
	}
	return string(runes)
}

package summary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v2"

	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/textdiff"
)

// The bounds of the line diff of a long value.
const (
	excerptLines = 8
	// wholeLines is for a value that is all new or all gone, of which the start tells enough.
	wholeLines   = 4
	excerptWidth = 140
	// leadIn is how much of a long line is kept before the first character that differs.
	leadIn = 30
)

// excerpt returns a count of the lines that differ, and the first of them.
func excerpt(before, after any) (note string, lines []string) {
	was, is := linesOf(before, true), linesOf(after, true)
	if slices.Equal(was, is) {
		was, is = linesOf(before, false), linesOf(after, false)
	}
	limit := excerptLines
	if len(was) == 0 || len(is) == 0 {
		limit = wholeLines
	}
	var removed, added int
	for _, run := range changedRuns(textdiff.Lines(was, is)) {
		removed, added = removed+len(run.removed), added+len(run.added)
		lines = append(lines, run.lines(limit-len(lines))...)
	}
	if more := removed + added - len(lines); more > 0 {
		lines = append(lines, "… "+count(more, "more line"))
	}
	if limit == wholeLines {
		return "(" + count(removed+added, "line") + ")", lines
	}
	return fmt.Sprintf("(%s removed, %d added)", count(removed, "line"), added), lines
}

// linesOf can lay JSON out, since a dashboard often comes as one line. Where
// that hides the difference, the text is compared as it is.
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

// run is lines that were replaced by others.
type run struct{ removed, added []string }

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

// lines shares the room between the two sides, and shows none of a run whose new side would not fit.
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

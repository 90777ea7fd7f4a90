package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxEncodings is how many encodings deep the search goes. A registry login has
// three: base64 in JSON in a Secret's base64.
const maxEncodings = 3

// span is a range of bytes in a text.
type span struct{ start, end int }

// index finds any number of patterns in one pass over a text.
type index struct {
	byPrefix map[string][]string
	// random holds the patterns of which a start of MinLength bytes or more is a match.
	random map[string]bool
	// starts marks the first two bytes of each pattern, so that most positions of a text need no look-up in byPrefix.
	starts [1 << 16]bool
	// hasSpace means that a value has white space, which a template may indent or fold.
	hasSpace bool
	// shortest is the length of the shortest pattern, or 0 if there is none.
	shortest int
}

func newIndex() *index { return &index{byPrefix: map[string][]string{}, random: map[string]bool{}} }

func (x *index) addSecret(value Value) {
	if x.addValue(value.Text); value.Random {
		x.addRandom(value.Text)
	}
}

// addValue adds a value as it is, and in the spellings that find cannot decode.
func (x *index) addValue(value string) {
	if len(value) < MinLength {
		return
	}
	compact := spacing.undo(value, nil)
	x.hasSpace = x.hasSpace || compact != value
	x.add(value, compact, strings.ReplaceAll(value, " ", "+"), strings.ReplaceAll(value, "'", "''"),
		html.EscapeString(value), hex.EncodeToString([]byte(value)), strings.ToLower(value), strings.ToUpper(value))
	// Helm reads a number as a float, which a template prints with an exponent.
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		x.add(fmt.Sprint(number))
	}
	// Logs and diffs are printed a line at a time, so each line of a value must be found by itself.
	for line := range strings.Lines(value) {
		x.add(strings.TrimSpace(line))
	}
	// A value in a Secret's data is given in base64, but used plain.
	if plain, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(plain) {
		x.addValue(string(plain))
	}
}

// addRandom adds what charts make of a random text to fit a password's rules.
func (x *index) addRandom(value string) {
	for _, text := range []string{value, strings.ReplaceAll(value, "-", "")} {
		for _, pattern := range []string{text, strings.ToLower(text), strings.ToUpper(text)} {
			x.add(pattern)
			x.random[pattern] = true
		}
	}
}

func (x *index) add(patterns ...string) {
	for _, pattern := range patterns {
		if len(pattern) >= MinLength && !slices.Contains(x.byPrefix[pattern[:MinLength]], pattern) {
			x.byPrefix[pattern[:MinLength]] = append(x.byPrefix[pattern[:MinLength]], pattern)
			x.starts[pair(pattern)] = true
			x.shortest = min(cmp.Or(x.shortest, len(pattern)), len(pattern))
		}
	}
}

func pair(text string) int { return int(text[0])<<8 | int(text[1]) }

// find returns where a text holds a value, either plain or under at most the given number of nested
// encodings. The spans may overlap.
func (x *index) find(text string, encodings int) []span {
	if len(text) < MinLength || x.shortest == 0 {
		return nil
	}
	spans := x.findPlain(text)
	if x.hasSpace {
		spans = append(spans, spacing.find(text, x.findPlain)...)
	}
	if encodings == 0 {
		return spans
	}
	deeper := func(decoded string) []span { return x.find(decoded, encodings-1) }
	spans = slices.Concat(spans, percents.find(text, deeper), backslashes.find(text, deeper))
	for _, run := range base64Runs(text, x.shortest) {
		holdsValue := func(decoded string) bool { return len(deeper(decoded)) > 0 }
		if slices.ContainsFunc(base64Readings(text[run.start:run.end]), holdsValue) {
			spans = append(spans, run)
		}
	}
	return spans
}

func (x *index) findPlain(text string) []span {
	var spans []span
	for i := 0; i+MinLength <= len(text); i++ {
		if !x.starts[pair(text[i:])] {
			continue
		}
		for _, pattern := range x.byPrefix[text[i:i+MinLength]] {
			if length := commonPrefix(text[i:], pattern); length == len(pattern) || x.random[pattern] {
				spans = append(spans, span{i, i + length})
			}
		}
	}
	return spans
}

func commonPrefix(a, b string) (length int) {
	for length < len(a) && length < len(b) && a[length] == b[length] {
		length++
	}
	return length
}

// replace puts a placeholder in the place of each span, or of several that overlap.
func replace(text string, spans []span, placeholder func(hidden string) string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		start, end := spans[i].start, spans[i].end
		for ; i < len(spans) && spans[i].start < end; i++ {
			end = max(end, spans[i].end)
		}
		out.WriteString(text[done:start])
		out.WriteString(placeholder(text[start:end]))
		done = end
	}
	return out.String() + text[done:]
}

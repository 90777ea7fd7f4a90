// Package escape escapes text from manifests and from the cluster, so that it cannot break or forge a line of output.
package escape

import (
	"strconv"
	"strings"
	"unicode"
)

// Disguises reports whether a character that is no control character can still
// make a line look like another: it changes the writing direction, or some
// viewers start a new line at it.
func Disguises(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line escapes control characters, and those that Disguises reports, as a Go string does: \n, \u202e.
func Line(text string) string {
	return Runes(text, func(r rune) bool { return unicode.IsControl(r) || Disguises(r) })
}

// Runes escapes the characters for which needs returns true, as a Go string does.
func Runes(text string, needs func(rune) bool) string {
	if !strings.ContainsFunc(text, needs) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if needs(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

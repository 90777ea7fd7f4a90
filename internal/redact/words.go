package redact

import (
	"slices"
	"strings"
)

// Words returns the runs of letters and digits in a text.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c >= 0x80
}

// DifferingWords returns where a text starts and stops differing from another. It takes whole words, since two
// hashes start alike by chance. before and after tell which bytes continue a word on either side.
func DifferingWords(text, other string, before, after func(byte) bool) (start, end int) {
	start, end = commonPrefix(text, other), len(text)
	for otherEnd := len(other); end > start && otherEnd > start && text[end-1] == other[otherEnd-1]; otherEnd-- {
		end--
	}
	for start > 0 && before(text[start-1]) {
		start--
	}
	for end < len(text) && after(text[end]) {
		end++
	}
	return start, end
}

// HasWord reports whether findWord finds a part.
func HasWord(text, part string) bool { return len(findWord(text, part)) > 0 }

// findWord returns where a text has a part that neither starts nor ends in the middle of a word.
func findWord(text, part string) []span {
	splits := func(at int) bool { return at > 0 && at < len(text) && isWordByte(text[at-1]) && isWordByte(text[at]) }
	return slices.DeleteFunc(findAll(text, part), func(s span) bool { return splits(s.start) || splits(s.end) })
}

func findAll(text, part string) (spans []span) {
	for from := 0; part != ""; from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		from += i
		spans = append(spans, span{from, from + len(part)})
	}
	return spans
}

// between reports whether a span has one of some characters, or the end of the text, on either side.
func (s span) between(text, before, after string) bool {
	return (s.start == 0 || strings.IndexByte(before, text[s.start-1]) >= 0) && (s.end == len(text) || strings.IndexByte(after, text[s.end]) >= 0)
}

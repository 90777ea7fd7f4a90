package generated

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/redact"
)

// part is a piece of a field's text: fixed, a call's result, or something that a template made of results.
type part struct {
	text   string
	random bool
	// call is set if the text is its result as it is.
	call *call
}

// finder finds the results of calls in texts. It holds them by their first bytes.
type finder map[string][]part

func newFinder(calls []*call) finder {
	f := finder{}
	for _, c := range calls {
		for _, text := range textsOf(c.Call) {
			start := text[:minSearched]
			f[start] = append(f[start], part{text: text, random: true, call: c})
		}
	}
	return f
}

// split cuts a field's text into parts. other is the field with other results, if known says so.
func (f finder) split(text, other string, known bool) []part {
	var parts []part
	fixed := 0
	for at := 0; at+minSearched <= len(text); at++ {
		candidates := f[text[at:at+minSearched]]
		if i := slices.IndexFunc(candidates, func(p part) bool { return strings.HasPrefix(text[at:], p.text) }); i >= 0 {
			parts = append(parts, part{text: text[fixed:at]}, candidates[i])
			fixed = at + len(candidates[i].text)
			at = fixed - 1
		}
	}
	parts = append(parts, part{text: text[fixed:]})
	switch {
	case !known && len(parts) == 1:
		parts = []part{{text: text, random: true}}
	case known && (len(parts) == 1 || matchParts(parts, other) == nil):
		parts = splitAround(text, other, parts)
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.text == "" })
}

// splitAround is for a text with parts that are made of results. It compares the text with the other one line by line.
// A result that is shown as it is stays a part of its own only if nothing else on its line differs.
func splitAround(text, other string, shown []part) (parts []part) {
	results := map[string]*call{}
	for _, p := range shown {
		results[p.text] = p.call
	}
	lines, others := strings.SplitAfter(text, "\n"), strings.SplitAfter(other, "\n")
	if len(lines) != len(others) || strings.Contains(other, pemBegin) || !utf8.ValidString(text+other) {
		lines, others = []string{text}, []string{other}
	}
	for i, line := range lines {
		start, end := differingWords(line, others[i])
		parts = appendFixed(parts, line[:start])
		if start < end {
			parts = append(parts, part{text: line[start:end], random: true, call: results[line[start:end]]})
		}
		parts = appendFixed(parts, line[end:])
	}
	return parts
}

func appendFixed(parts []part, text string) []part {
	if last := len(parts) - 1; last >= 0 && !parts[last].random {
		parts[last].text += text
		return parts
	}
	return append(parts, part{text: text})
}

// differingWords returns where a text starts and stops differing from another. It takes whole words and PEM blocks.
func differingWords(text, other string) (start, end int) {
	if text == other {
		return len(text), len(text)
	} else if !utf8.ValidString(text + other) {
		return 0, len(text)
	}
	start, end = redact.DifferingWords(text, other, func(c byte) bool { return isWord(c) && c != '=' }, isWord)
	if begin := strings.LastIndex(text[:min(start+len(pemBegin), len(text))], pemBegin); begin >= 0 && !strings.Contains(text[begin:max(start, begin)], "-----END") {
		start = begin
		if last := strings.LastIndex(text, "-----END"); last >= 0 {
			line, _, _ := strings.Cut(text[last:], "\n")
			end = max(end, last+len(line))
		}
	}
	return start, end
}

const pemBegin = "-----BEGIN"

// isWord reports whether a byte can be in a password, a hash or base64.
func isWord(c byte) bool {
	return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)) || strings.IndexByte("+/=$", c) >= 0
}

// matchParts returns what a text has in the place of each part, or nil if it does not have the same fixed parts.
func matchParts(parts []part, text string) []string {
	found := make([]string, len(parts))
	for i, p := range parts {
		length := len(p.text)
		if p.random {
			length = lengthAt(text, parts, i)
		}
		if length < 0 || !p.random && !strings.HasPrefix(text, p.text) {
			return nil
		}
		found[i], text = text[:length], text[length:]
	}
	if text != "" {
		return nil
	}
	return found
}

// lengthAt returns the length of what stands at the start of a text in the place of a random part, or -1.
func lengthAt(text string, parts []part, i int) int {
	own, next := parts[i].text, ""
	if i+1 < len(parts) && !parts[i+1].random {
		next = parts[i+1].text
	}
	endsAt := func(length int) bool {
		if length > len(text) || strings.Count(text[:length], "\n") != strings.Count(own, "\n") {
			return false
		}
		// The fixed text after it may have changed, but not so that it continues a word.
		return length == len(text) || next != "" && text[length] == next[0] || next == "" && (i+1 < len(parts) && parts[i+1].random || !isWord(text[length]))
	}
	switch {
	case joined(parts) == own:
		return len(text)
	case strings.HasPrefix(own, pemBegin):
		return pemLength(text, strings.Count(own, pemBegin))
	case endsAt(len(own)):
		return len(own)
	}
	// An older chart may have asked for another length.
	return wordLength(text, next)
}

// wordLength returns the length of the word at the start of a text, up to the next fixed text, or -1.
func wordLength(text, next string) (length int) {
	for length < len(text) && (isWord(text[length]) || text[length] == '-' || text[length] == '.') && (next == "" || text[length] != next[0]) {
		length++
	}
	return cmp.Or(length, -1)
}

// pemLength returns the length of some PEM blocks at the start of a text, without the last line feed, or -1.
func pemLength(text string, blocks int) (length int) {
	for range blocks {
		end := strings.Index(text[length:], "-----END")
		if end < 0 || !strings.HasPrefix(text, pemBegin) {
			return -1
		}
		line, _, _ := strings.Cut(text[length+end:], "\n")
		length += end + len(line)
	}
	return length
}

// textsOfParts returns the texts of the random parts, or of the fixed ones.
func textsOfParts(parts []part, random bool) (texts []string) {
	for _, p := range parts {
		if p.random == random {
			texts = append(texts, p.text)
		}
	}
	return texts
}

func joined(parts []part) string {
	return strings.Join(lists.Map(parts, func(p part) string { return p.text }), "")
}

// findParts returns what an earlier text of a field has in the place of each random part, or "" where that
// is not certain. If the fixed text has changed, it goes by the part's entry, or the text before it on its line.
func findParts(parts []part, text string) []string {
	if found := matchParts(parts, text); found != nil {
		return found
	}
	found, labels := make([]string, len(parts)), map[string]int{}
	for i, p := range parts {
		if p.random {
			labels[label(parts, i)]++
		}
	}
	entries, scalars := entriesOf(parts), scalarsIn(text)
	for i, p := range parts {
		if found[i] = entries[i].find(text, scalars); found[i] != "" || entries[i].repeated {
			continue
		}
		if before := label(parts, i); p.random && labels[before] == 1 && (before != "" || len(labels) == 1) {
			if at := indexOnce(text, before); at >= 0 {
				found[i] = text[at : at+max(lengthAt(text[at:], parts, i), 0)]
			}
		}
	}
	return found
}

// label returns the fixed text before a part on its line, from its first word on, such as "password: ".
func label(parts []part, i int) string {
	if i == 0 || parts[i-1].random {
		return ""
	}
	before := parts[i-1].text
	before = before[strings.LastIndexByte(before, '\n')+1:]
	return strings.TrimLeftFunc(before, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}

// indexOnce returns the end of the only place at which a label starts a word, or -1. No label means a text of one line.
func indexOnce(text, label string) int {
	if label == "" {
		return -strings.Count(strings.TrimSpace(text), "\n")
	}
	end := -1
	for from := 0; ; {
		at := strings.Index(text[from:], label)
		if at < 0 {
			return end
		}
		if at += from; at == 0 || !isWord(text[at-1]) && !strings.ContainsRune("-_.", rune(text[at-1])) || strings.HasSuffix(text[:at], "--") {
			if end >= 0 {
				return -1
			}
			end = at + len(label)
		}
		from = at + 1
	}
}

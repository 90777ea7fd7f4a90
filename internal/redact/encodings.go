package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
)

const (
	spaces = " \t\r\n"
	// minWrappedLine is below the widths at which base64 is wrapped: 64 in PEM, 76 in MIME.
	minWrappedLine = 60
)

// decoded is a text with one kind of escape undone.
type decoded struct {
	text string
	// from holds, for each byte of text, the range of the original text that it was decoded from.
	from []span
}

// decode undoes the escapes in a text. escape decodes one at the start of its argument, or returns length 0 if there is none.
func decode(text string, escape func(string) (plain string, length int)) decoded {
	var out strings.Builder
	from := make([]span, 0, len(text))
	for i := 0; i < len(text); {
		plain, length := escape(text[i:])
		if length == 0 {
			plain, length = text[i:i+1], 1
		}
		out.WriteString(plain)
		for range len(plain) {
			from = append(from, span{i, i + length})
		}
		i += length
	}
	return decoded{out.String(), from}
}

// original converts spans of the decoded text to spans of the original text, in place.
func (d decoded) original(spans []span) []span {
	for i, s := range spans {
		spans[i] = span{d.from[s.start].start, d.from[s.end-1].end}
	}
	return spans
}

func withoutSpace(text string) decoded {
	return decode(text, func(rest string) (string, int) { return "", len(rest) - len(strings.TrimLeft(rest, spaces)) })
}

// unescapings returns the text with percent escapes decoded, and with backslash escapes decoded, each only if it differs.
func unescapings(text string) []decoded {
	var all []decoded
	add := func(mark string, escape func(string) (string, int)) {
		if strings.Contains(text, mark) {
			if d := decode(text, escape); d.text != text {
				all = append(all, d)
			}
		}
	}
	add("%", percentEscape)
	add(`\`, backslashEscape)
	return all
}

func percentEscape(text string) (string, int) {
	if text[0] == '%' && len(text) >= len("%00") {
		if plain, err := hex.DecodeString(text[1:3]); err == nil {
			return string(plain), len("%00")
		}
	}
	return "", 0
}

// backslashEscape reads an escape of Go, JSON, YAML or a shell.
func backslashEscape(text string) (string, int) {
	const surrogatePair = len(`\ud83d\ude00`)
	if text[0] != '\\' || len(text) < 2 {
		return "", 0
	}
	if char, multibyte, rest, err := strconv.UnquoteChar(text, '"'); err == nil {
		if multibyte {
			return string(char), len(text) - len(rest)
		}
		return string([]byte{byte(char)}), len(text) - len(rest)
	}
	var plain string
	if text[1] == 'u' && len(text) >= surrogatePair && json.Unmarshal([]byte(`"`+text[:surrogatePair]+`"`), &plain) == nil {
		return plain, surrogatePair
	}
	return text[1:2], 2
}

// base64Runs returns the stretches of a text that could be base64 with a value of some length in it.
func base64Runs(text string, length int) []span {
	var runs []span
	for i := 0; i < len(text); {
		end := base64End(text, i)
		if end-i > base64.RawStdEncoding.EncodedLen(length)-1 {
			padding := len(text[end:]) - len(strings.TrimLeft(text[end:], "="))
			runs = append(runs, span{i, end + min(padding, 2)})
		}
		i = end + 1
	}
	return runs
}

// base64End follows base64 from a position to its end, over line breaks if it is wrapped.
func base64End(text string, start int) int {
	end := start
	for end < len(text) && isBase64(text[end]) {
		end++
	}
	if end-start < minWrappedLine {
		return end
	}
	next := len(text) - len(strings.TrimLeft(text[end:], spaces))
	if strings.Contains(text[end:next], "\n") && next < len(text) && isBase64(text[next]) {
		return base64End(text, next)
	}
	return end
}

func isBase64(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// base64Readings decodes a run from each of its first four characters, since
// what comes before the base64, such as a URL's path, may look like it.
func base64Readings(run string) []string {
	run = strings.Map(func(c rune) rune {
		switch c {
		case '-':
			return '+'
		case '_':
			return '/'
		case '=', ' ', '\t', '\r', '\n':
			return -1
		}
		return c
	}, run)
	readings := make([]string, 4)
	for i := range readings {
		// The only possible error is a single character left over at the end, and the bytes before it are still returned.
		plain, _ := base64.RawStdEncoding.DecodeString(run[i:])
		readings[i] = string(plain)
	}
	return readings
}

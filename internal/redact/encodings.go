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

// escaping is one way to write a text with other bytes.
type escaping struct {
	// marks are the bytes that start an escape.
	marks string
	// read decodes the escape at the start of a text, or returns length 0 if there is none.
	read func(string) (plain string, length int)
}

var (
	spacing     = escaping{spaces, func(string) (string, int) { return "", 1 }}
	percents    = escaping{"%", percentEscape}
	backslashes = escaping{`\`, backslashEscape}
)

// undo decodes a text. from, if not nil, gets for each byte of the result the range that it was decoded from.
func (e escaping) undo(text string, from *[]span) string {
	var out strings.Builder
	out.Grow(len(text))
	for i := 0; i < len(text); {
		plain, length := "", 0
		next := strings.IndexAny(text[i:], e.marks)
		if next == 0 {
			plain, length = e.read(text[i:])
		} else if next < 0 {
			next = len(text) - i
		}
		isEscape := length > 0
		if !isEscape {
			length = max(next, 1)
			plain = text[i : i+length]
		}
		out.WriteString(plain)
		for j := 0; from != nil && j < len(plain); j++ {
			if isEscape {
				*from = append(*from, span{i, i + length})
			} else {
				*from = append(*from, span{i + j, i + j + 1})
			}
		}
		i += length
	}
	return out.String()
}

// find searches the decoded text, if that is another, and returns spans of the text itself.
func (e escaping) find(text string, search func(string) []span) (spans []span) {
	if !strings.ContainsAny(text, e.marks) {
		return nil
	}
	if plain := e.undo(text, nil); plain != text {
		spans = search(plain)
	}
	// Nearly all texts hold no secret, and the ranges take sixteen times their memory.
	var from []span
	if len(spans) > 0 {
		e.undo(text, &from)
	}
	for i, s := range spans {
		spans[i] = span{from[s.start].start, from[s.end-1].end}
	}
	return spans
}

func percentEscape(text string) (string, int) {
	if len(text) >= len("%00") {
		if plain, err := hex.DecodeString(text[1:3]); err == nil {
			return string(plain), len("%00")
		}
	}
	return "", 0
}

// backslashEscape reads an escape of Go, JSON, YAML or a shell.
func backslashEscape(text string) (string, int) {
	const surrogatePair = len(`\ud83d\ude00`)
	if len(text) < 2 {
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

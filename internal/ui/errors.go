package ui

import (
	"io"
	"regexp"
	"strings"
	"unicode"
)

// Error prints what ended the command.
func (u *UI) Error(err error) {
	text := err.Error()
	if u.style.NestErrors {
		text = nest(text)
	}
	u.complain(span{red, u.style.Name + ": Error: "}, plain(text))
}

// WouldRefuse tells why a deploy of the plan just shown would not start.
func (u *UI) WouldRefuse(refusal error) {
	u.complain(span{yellow, "A deploy would refuse:\n"}, plain(refusal.Error()))
}

// complain writes to stderr. Under --json it adds the text to the envelope, and in kapp's style it then writes nothing else.
func (u *UI) complain(spans ...span) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.envelope != nil {
		u.writeLines(u.stderr, paragraph, spans...)
	}
	if u.envelope == nil || !u.style.NoticesOnStdout {
		u.write(u.stderr, paragraph, noCommands(render(u.stderr.color, spans...))+"\n")
	}
}

// nest lays out the first line of an error as kapp does: each cause on a line
// of its own, and the API server's list of faults as items.
func nest(text string) string {
	first, rest, more := strings.Cut(text, "\n")
	pieces := splitOutsideBrackets(first, ": ", func(after string) bool {
		// kapp's documented wording keeps a bare EOF on its line.
		return after != "" && unicode.IsUpper(rune(after[0])) && after != io.EOF.Error()
	})
	fromServer := false
	for i, piece := range pieces {
		// The list in a timeout or a cycle names objects, and stays as it is.
		if fromServer = fromServer || strings.Contains(piece, "API server says"); fromServer {
			piece = itemize(piece)
		}
		pieces[i] = strings.Repeat("  ", i) + piece
	}
	first = strings.Join(pieces, ":\n")
	if more {
		return first + "\n" + rest
	}
	return first
}

// itemize turns "is invalid: [a: x, b: y] (reason: Invalid)" into paragraphs.
func itemize(text string) string {
	start, end := strings.Index(text, ": ["), strings.LastIndex(text, "]")
	if start < 0 || end < start {
		return text
	}
	fieldFault := regexp.MustCompile(`^\S+: `)
	items := splitOutsideBrackets(text[start+len(": ["):end], ", ", fieldFault.MatchString)
	out := text[:start] + ":\n\n  - " + strings.Join(items, "\n\n  - ")
	if tail := strings.TrimSpace(text[end+1:]); tail != "" {
		out += "\n\n" + tail
	}
	return out
}

func splitOutsideBrackets(text, separator string, starts func(after string) bool) []string {
	var pieces []string
	depth, from := 0, 0
	for i := range len(text) {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if after, found := strings.CutPrefix(text[i:], separator); found && depth == 0 && starts(after) {
			pieces, from = append(pieces, text[from:i]), i+len(separator)
		}
	}
	return append(pieces, text[from:])
}

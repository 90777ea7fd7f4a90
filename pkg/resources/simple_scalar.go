package resources

import (
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
)

// noMoreLines is the parent's column for a scalar that has to end on its line.
const noMoreLines = math.MaxInt

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func startsPlain(text string) bool {
	return text != "" && strings.IndexByte("?:,[]{}#&*!|>'\"%@` ", text[0]) < 0 && text != "-" && !strings.HasPrefix(text, "- ")
}

// plainLength returns where a plain scalar ends on its line: at a key's colon, or before a comment.
func plainLength(line string) int {
	for i := range len(line) {
		last := i == len(line)-1
		if line[i] == ':' && (last || line[i+1] == ' ') || line[i] == ' ' && !last && line[i+1] == '#' {
			return i
		}
	}
	return len(line)
}

func (p *simpleParser) plain(parent int) any {
	if !startsPlain(p.line) {
		return p.decline()
	}
	var parts []string
	for {
		length := plainLength(p.line)
		parts = append(parts, strings.TrimRight(p.line[:length], " "))
		if p.skip(length); p.line != "" {
			break
		}
		fold, goesOn := p.continuation(parent)
		if !goesOn || p.atLineEnd() {
			break
		}
		parts = append(parts, fold)
	}
	return p.resolve(strings.Join(parts, ""))
}

func (p *simpleParser) resolve(text string) any {
	value, err := scalarValue(&yaml.Node{Value: text})
	if err != nil {
		return p.decline()
	}
	return value
}

// continuation moves to a scalar's next line, if it has one, and returns what the line breaks before it stand for.
func (p *simpleParser) continuation(parent int) (fold string, found bool) {
	for rest, blanks := p.rest, 0; rest != ""; blanks++ {
		indent, line, later := cutLine(rest)
		if rest = later; line == "" {
			continue
		}
		if indent <= parent {
			break
		}
		if p.indent, p.line, p.rest = indent, line, rest; blanks == 0 {
			return " ", true
		}
		return strings.Repeat("\n", blanks), true
	}
	return "", false
}

// closingQuote returns the position of the quote that ends a text, or else its length.
func closingQuote(quote byte, text string) int {
	for i := 0; i < len(text); i++ {
		if quote == '"' && text[i] == '\\' || quote == '\'' && strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == quote {
			return i
		}
	}
	return len(text)
}

func (p *simpleParser) quoted(parent int) any {
	quote := p.line[0]
	p.line = p.line[1:]
	var parts []string
	for {
		if end := closingQuote(quote, p.line); end < len(p.line) {
			parts = append(parts, p.line[:end])
			p.skip(end + 1)
			return p.unquote(quote, strings.Join(parts, ""))
		}
		text := strings.TrimRight(p.line, " ")
		fold, goesOn := p.continuation(parent)
		if !goesOn {
			return p.decline()
		}
		parts = append(parts, text, fold)
	}
}

// unquote knows only the commonest of the escapes in double quotes.
func (p *simpleParser) unquote(quote byte, text string) string {
	if quote == '\'' {
		return strings.ReplaceAll(text, "''", "'")
	}
	var value strings.Builder
	for {
		before, after, escaped := strings.Cut(text, `\`)
		if !escaped && value.Len() == 0 {
			return text
		}
		if value.WriteString(before); !escaped {
			return value.String()
		}
		i := strings.IndexByte(`"\nt`, after[0])
		if i < 0 {
			p.decline()
			return ""
		}
		value.WriteByte("\"\\\n\t"[i])
		text = after[1:]
	}
}

// literal reads the lines below "|" or "|-".
func (p *simpleParser) literal(parent int) any {
	header := strings.TrimRight(p.line, " ")
	column, first, _ := cutLine(p.rest)
	if header != "|" && header != "|-" || column <= parent || first == "" {
		return p.decline()
	}
	var value strings.Builder
	for p.line = ""; p.rest != ""; {
		indent, line, rest := cutLine(p.rest)
		if indent < column && line != "" {
			break
		}
		value.WriteString(p.rest[min(indent, column) : len(p.rest)-len(rest)])
		p.rest = rest
	}
	text := value.String()
	end := len(strings.TrimRight(text, "\n"))
	if header == "|" {
		end = min(end+1, len(text))
	}
	return text[:end]
}

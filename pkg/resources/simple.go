package resources

import (
	"strings"
	"unicode/utf8"
)

// simpleParser reads the YAML that people and generators mostly write, about ten times as fast
// as the full parser: maps and lists in block style or on one line, comments, and plain, quoted
// and literal scalars. It declines everything else, and every mistake, and the full parser
// then reads the document. What it accepts has the meaning that the full parser gives it.
type simpleParser struct {
	// line is what is left of the current line, and indent is its column, or -1 at the end.
	line   string
	indent int
	// rest holds the later lines.
	rest     string
	depth    int
	declined bool
}

const (
	maxSimpleDepth = 100
	// maxSimpleKey is below YAML's limit of 1,024 characters from the start of a key to its colon.
	maxSimpleKey = 1000
)

// parseSimple returns the map that a document holds and its first line, or nil.
func parseSimple(document []byte) (content map[string]any, line int) {
	text := string(document)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, isUnusual) {
		return nil, 0
	}
	p := simpleParser{rest: text}
	if p.advance(); p.indent < 0 {
		return nil, 0
	}
	line = 1 + strings.Count(strings.TrimSuffix(text[:len(text)-len(p.rest)], "\n"), "\n")
	if content = p.mapping(); p.declined || p.indent >= 0 {
		return nil, 0
	}
	return content, line
}

// isUnusual finds tabs, other line breaks than a line feed, and what YAML forbids.
func isUnusual(r rune) bool {
	return r < ' ' && r != '\n' || r >= 0x7f && (r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff)
}

func (p *simpleParser) decline() any {
	p.line, p.indent, p.rest, p.declined = "", -1, "", true
	return nil
}

// cutLine splits off the first line, without its indentation.
func cutLine(text string) (indent int, line, rest string) {
	line, rest, _ = strings.Cut(text, "\n")
	for indent < len(line) && line[indent] == ' ' {
		indent++
	}
	return indent, line[indent:], rest
}

// advance moves to the next line that is neither blank nor a comment.
func (p *simpleParser) advance() {
	for p.rest != "" {
		p.indent, p.line, p.rest = cutLine(p.rest)
		if strings.HasPrefix(p.line, "...") || strings.HasPrefix(p.line, "---") {
			p.decline()
		} else if !p.atLineEnd() {
			return
		}
	}
	p.line, p.indent = "", -1
}

func (p *simpleParser) atLineEnd() bool { return p.line == "" || p.line[0] == '#' }

func (p *simpleParser) atItem() bool { return p.line == "-" || strings.HasPrefix(p.line, "- ") }

// skip passes over some bytes of the line, and the spaces after them.
func (p *simpleParser) skip(length int) {
	for length < len(p.line) && p.line[length] == ' ' {
		length++
	}
	p.line, p.indent = p.line[length:], p.indent+length
}

// node reads a value that starts a line or follows a dash. parent is the column of the collection around it.
func (p *simpleParser) node(parent int) any {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxSimpleDepth:
		return p.decline()
	case p.indent <= parent:
		return nil
	case p.atItem():
		return p.sequence()
	case keyLength(p.line) > 0:
		return p.mapping()
	}
	return p.leaf(parent)
}

func (p *simpleParser) mapping() map[string]any {
	content := map[string]any{}
	column := p.indent
	for p.indent == column && !p.declined {
		key := p.key(content)
		if !p.atLineEnd() {
			content[key] = p.leaf(column)
		} else if p.advance(); p.indent == column && p.atItem() {
			content[key] = p.sequence()
		} else {
			content[key] = p.node(column)
		}
	}
	if p.indent > column {
		p.decline()
	}
	return content
}

func (p *simpleParser) sequence() []any {
	var items []any
	column := p.indent
	for p.indent == column && p.atItem() {
		if p.skip(1); p.atLineEnd() {
			p.advance()
		}
		items = append(items, p.node(column))
	}
	if p.indent > column {
		p.decline()
	}
	return items
}

// key reads a key that is a string and new to its map, and the colon after it.
func (p *simpleParser) key(content map[string]any) string {
	length := keyLength(p.line)
	key := p.line[:length]
	if length > 0 && isQuote(key[0]) {
		key = p.unquote(key[0], key[1:length-1])
	} else if key == "<<" || strings.HasSuffix(key, " ") || resolvePlain(key) != (plainText{}) {
		p.decline()
	}
	if _, repeated := content[key]; repeated || p.declined {
		p.decline()
		return ""
	}
	p.skip(length + 1)
	return key
}

// keyLength returns the length of the key that starts a line, or 0.
func keyLength(line string) (length int) {
	if line != "" && isQuote(line[0]) {
		length = 2 + closingQuote(line[0], line[1:])
	} else if startsPlain(line) {
		length = plainLength(line)
	}
	if after := line[min(length, len(line)):]; length > maxSimpleKey || after != ":" && !strings.HasPrefix(after, ": ") {
		return 0
	}
	return length
}

// leaf reads a scalar or a one-line collection, and moves to the next line.
func (p *simpleParser) leaf(parent int) (value any) {
	switch first := p.line[0]; {
	case first == '|':
		value = p.literal(parent)
	case first == '[' || first == '{':
		value = p.flow()
	case isQuote(first):
		value = p.quoted(parent)
	default:
		value = p.plain(parent)
	}
	if !p.atLineEnd() {
		return p.decline()
	}
	p.advance()
	return value
}

// flow reads a value in or of a one-line collection.
func (p *simpleParser) flow() any {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.line == "" || p.depth > maxSimpleDepth:
		return p.decline()
	case p.line[0] == '[':
		items := []any{}
		p.eachEntry("]", func() { items = append(items, p.flow()) })
		return items
	case p.line[0] == '{':
		content := map[string]any{}
		p.eachEntry("}", func() {
			key := p.key(content)
			if content[key] = p.flow(); strings.ContainsAny(key, flowMarks) {
				p.decline()
			}
		})
		return content
	case isQuote(p.line[0]):
		return p.quoted(noMoreLines)
	}
	text := p.line[:max(0, strings.IndexAny(p.line, flowMarks))]
	if !startsPlain(text) || plainLength(text) < len(text) {
		return p.decline()
	}
	p.skip(len(text))
	return p.resolve(strings.TrimRight(text, " "))
}

// flowMarks end a plain scalar inside a collection in flow style.
const flowMarks = ",[]{}?"

func (p *simpleParser) eachEntry(end string, read func()) {
	for p.skip(1); !p.declined && !strings.HasPrefix(p.line, end); {
		if read(); strings.HasPrefix(p.line, ",") {
			p.skip(1)
		} else if !strings.HasPrefix(p.line, end) {
			p.decline()
		}
	}
	if !p.declined {
		p.skip(1)
	}
}

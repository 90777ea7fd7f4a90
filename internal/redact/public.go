package redact

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Public holds the words of the input that is not secret, such as a chart's templates. It decides for the
// fields about which a second render says nothing, because it failed or left them out: a text with any
// other word may be a secret that was cut or hashed. A nil one has no words.
type Public struct {
	words   func() map[string]bool
	secrets []string
}

// NewPublic calls input only if a field needs it. That returns texts, and maps and lists of them.
func NewPublic(secrets []Value, input func() []any) *Public {
	p := &Public{words: sync.OnceValue(func() map[string]bool {
		known := map[string]bool{}
		eachText(input(), func(text string) {
			for _, word := range words(strings.ToLower(text)) {
				known[word] = true
			}
		})
		return known
	})}
	for _, secret := range secrets {
		if !isBoolean(secret.Text) {
			p.secrets = append(p.secrets, strings.ToLower(strings.TrimSpace(secret.Text)))
		}
	}
	return p
}

func (p *Public) has(text string) bool {
	if p == nil {
		return false
	}
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words(text), func(word string) bool { return !p.words()[word] }) &&
		!slices.ContainsFunc(p.secrets, func(secret string) bool { return len(findWord(text, secret)) > 0 })
}

func (p *Public) unknownLines(lines []string) []string { return slices.DeleteFunc(lines, p.has) }

// eachText visits the keys and scalars of manifest data.
func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			eachText(item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			visit(key)
			eachText(value[key], visit)
		}
	default:
		visit(scalarText(value))
	}
}

func isBoolean(text string) bool { return text == "true" || text == "false" }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) })
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c >= 0x80
}

// findWord returns where a text has a part that is not in the middle of a word.
func findWord(text, part string) (spans []span) {
	for from := 0; part != ""; {
		i := strings.Index(text[from:], part)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(part)
		splits := func(at int) bool { return at > 0 && at < len(text) && isWordByte(text[at-1]) && isWordByte(text[at]) }
		if !splits(start) && !splits(end) {
			spans = append(spans, span{start, end})
		}
		from = start + 1
	}
	return spans
}

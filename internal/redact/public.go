package redact

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/resources"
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
		anywhere.walk(input(), func(_ place, text string) {
			for _, word := range Words(strings.ToLower(text)) {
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
	return p.hasWords(text) && !slices.ContainsFunc(p.secrets, func(secret string) bool { return HasWord(text, secret) })
}

func (p *Public) hasWords(lower string) bool {
	return !slices.ContainsFunc(Words(lower), func(word string) bool { return !p.words()[word] })
}

// Traced returns, marked as such, the values that are public words which the other render has too.
func (p *Public) Traced(values []Value, others []*resources.Object) (traced []Value) {
	printed := sync.OnceValue(func() string {
		var all strings.Builder
		for _, o := range others {
			anywhere.walk(o.Object, func(_ place, text string) { all.WriteString(strings.ToLower(text) + "\n") })
		}
		return all.String()
	})
	for _, value := range values {
		text := strings.ToLower(strings.TrimSpace(value.Text))
		if len(text) >= MinLength && !value.Derived && !value.Random && strings.Contains(printed(), text) && p.hasWords(text) {
			value.Traced = true
			traced = append(traced, value)
		}
	}
	return traced
}

// WithTraced returns values and more, in which those that more has as Traced come only so.
func WithTraced(values, more []Value) []Value {
	added := sets.New(more...)
	return append(slices.DeleteFunc(slices.Clone(values), func(value Value) bool {
		value.Traced = true
		return added.Has(value)
	}), more...)
}

func (p *Public) unknownLines(lines []string) []string { return slices.DeleteFunc(lines, p.has) }

// anywhere is a place below which no key is fixed, so that a walk visits them all.
var anywhere = place{path: "."}

func isBoolean(text string) bool { return text == "true" || text == "false" }

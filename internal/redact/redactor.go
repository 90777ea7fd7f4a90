package redact

import (
	"slices"
	"strings"
)

// minInError is the length from which a short value is hidden in an error, where it is a whole word.
const minInError = 4

func unnumbered(string) string { return Mask{part: true}.String() }

// Redactor hides a set of values. It is safe for concurrent use, and a nil one hides nothing.
type Redactor struct {
	// index is for text and a chart's values, and inObjects for objects.
	index, inObjects *index
	// short holds the values below MinLength by their text, and derived its values by their tail.
	short   map[string][]Field
	derived map[string][]Value
	// words are the values that index lacks.
	words []string
	names []string
	// fields are hidden whatever they hold.
	fields []string
}

// New returns a Redactor, or nil for no values. The names are those of objects
// and namespaces. They stay readable in text even if they hold a value.
func New(values []Value, names ...string) *Redactor {
	if len(values) == 0 {
		return nil
	}
	r := &Redactor{index: newIndex(), short: map[string][]Field{}, derived: map[string][]Value{}}
	if r.inObjects = r.index; slices.ContainsFunc(values, func(v Value) bool { return v.Traced }) {
		r.inObjects = newIndex()
	}
	for _, value := range values {
		r.add(value)
	}
	r.words = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.words))), isBoolean)
	for _, name := range names {
		if len(r.inText(name, minInError)) > 0 && !slices.Contains(r.names, name) {
			r.names = append(r.names, name)
		}
	}
	return r
}

func (r *Redactor) add(value Value) {
	switch field := value.Field; {
	case value.Derived && isSecretData(field.Kind, field.Path):
	case value.Derived:
		key := tail(field.Path, value.Item)
		r.derived[key] = append(r.derived[key], value)
		r.words = append(r.words, value.Text)
	case len(value.Text) < MinLength:
		r.short[value.Text] = append(r.short[value.Text], field)
		r.words = append(r.words, value.Text)
	default:
		if r.index.addSecret(value); !value.Traced && r.inObjects != r.index {
			r.inObjects.addSecret(value)
		}
	}
}

// Text hides the values in a message, a log or a chart's notes.
func (r *Redactor) Text(text string) string {
	if r == nil {
		return text
	}
	return replace(text, r.inText(text, minCopied), unnumbered)
}

// inText finds a value that is too short for the index as a whole word. Below minWord bytes it must be quoted too.
func (r *Redactor) inText(text string, minWord int) []span {
	spans := r.index.find(text, maxEncodings)
	for _, word := range r.words {
		spans = append(spans, slices.DeleteFunc(findWord(text, word), func(s span) bool {
			return len(word) < minWord && (s.start == 0 || s.end == len(text) || !s.between(text, `"'`, `"'`))
		})...)
	}
	return slices.DeleteFunc(spans, func(s span) bool { return r.insideName(text, s) })
}

func (r *Redactor) insideName(text string, s span) bool {
	return slices.ContainsFunc(r.names, func(name string) bool {
		return len(name) >= s.end-s.start && strings.Contains(text[max(s.end-len(name), 0):min(s.start+len(name), len(text))], name)
	})
}

// Error hides the values in an error's message. errors.Is and errors.As still see through it.
func (r *Redactor) Error(err error) error {
	if err == nil || r == nil {
		return err
	}
	if message := replace(err.Error(), r.inText(err.Error(), minInError), unnumbered); message != err.Error() {
		return Reworded(err, message)
	}
	return err
}

// Reworded returns an error with another message, such as one that quotes no value. It unwraps to the cause.
func Reworded(cause error, message string) error { return redactedError{cause, message} }

type redactedError struct {
	cause   error
	message string
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

package redact

import (
	"slices"
	"strings"
)

// hiddenText stands for a value in a message.
const hiddenText = "<value not shown>"

// Redactor hides a set of values. It is safe for concurrent use, and a nil one hides nothing.
type Redactor struct {
	// index is for text and a chart's values, and inObjects for objects.
	index, inObjects *index
	short            map[Value]bool
	// derived is keyed by tail.
	derived map[string][]Value
	names   []string
	// fields are hidden whatever they hold.
	fields []string
}

// New returns a Redactor, or nil for no values. The names are those of objects
// and namespaces. They stay readable in text even if they hold a value.
func New(values []Value, names ...string) *Redactor {
	if len(values) == 0 {
		return nil
	}
	r := &Redactor{index: newIndex(), short: map[Value]bool{}, derived: map[string][]Value{}}
	if r.inObjects = r.index; slices.ContainsFunc(values, func(v Value) bool { return v.Traced }) {
		r.inObjects = newIndex()
	}
	for _, value := range values {
		r.add(value)
	}
	for _, name := range names {
		if len(r.index.find(name, maxEncodings)) > 0 && !slices.Contains(r.names, name) {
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
	case len(value.Text) < MinLength:
		r.short[Value{Text: value.Text, Field: field}] = true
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
	spans := slices.DeleteFunc(r.index.find(text, maxEncodings), func(s span) bool { return r.insideName(text, s) })
	return replace(text, spans, func(string) string { return hiddenText })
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
	if message := r.Text(err.Error()); message != err.Error() {
		return redactedError{err, message}
	}
	return err
}

type redactedError struct {
	cause   error
	message string
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

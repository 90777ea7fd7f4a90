package redact

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// SecretData returns a Secret's values in plain, and nothing for another object or nil.
func SecretData(o *resources.Object) map[string]string {
	if o == nil || manifest.Kind(o) != manifest.Secret {
		return nil
	}
	data := map[string]string{}
	for key := range manifest.Map(o.Object, "data") {
		plain, _ := base64.StdEncoding.DecodeString(manifest.String(o.Object, "data", key)) // what is not base64 never reaches a Secret
		data[key] = string(plain)
	}
	for key := range manifest.Map(o.Object, "stringData") {
		data[key] = manifest.String(o.Object, "stringData", key)
	}
	return data
}

// IsPublicKey reports whether a key of a Secret only says where and as whom to log in.
func IsPublicKey(key string) bool {
	return slices.Contains([]string{"username", "user", "scheme", "host", "port", "database", "namespace"}, key)
}

// ValuesOf returns the values of a Secret, but for those of its public keys.
func ValuesOf(secret *resources.Object) (values []Value) {
	data := SecretData(secret)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		switch text := data[key]; {
		case text == "" || IsPublicKey(key):
		case utf8.ValidString(text):
			values = append(values, Value{Text: text})
		default:
			// The values are stored as JSON, which would alter these bytes.
			values = append(values, Value{Text: base64.StdEncoding.EncodeToString([]byte(text))})
		}
	}
	return values
}

// Copied returns the values that other objects have of the Secrets among them, and their words that look random.
// It is for manifests that Helm rendered, of which nothing says what was generated.
// given and defaults are the chart's values.
func Copied(objects []*resources.Object, given, defaults map[string]any) (copied []Value) {
	var candidates []Value
	public := []any{defaults}
	others := map[*resources.Object]*leaves{}
	for _, o := range objects {
		candidates, public = append(candidates, ValuesOf(o)...), append(public, o.GetName(), o.GetNamespace())
		if manifest.Kind(o) == manifest.Secret {
			continue
		}
		others[o] = leavesOf(o)
		for at, texts := range others[o].texts {
			if at.last == ".image" {
				public = append(public, strings.Join(texts, " "))
			}
		}
	}
	ordinary, chosen := NewPublic(nil, func() []any { return public }), NewPublic(nil, func() []any { return []any{given} })
	for _, value := range candidates {
		switch text := strings.TrimSpace(value.Text); {
		// The lines of a file of settings are common text.
		case ordinary.has(text), strings.Contains(text, "\n") && !strings.Contains(text, "PRIVATE KEY"):
		case len(text) >= MinLength:
			copied = append(copied, value)
		case !chosen.has(text):
			for _, o := range objects {
				copied = append(copied, others[o].holding(o, text)...)
			}
		}
	}
	// A subchart may have made a value that is in no Secret, and Helm keeps no subchart's templates.
	known := NewPublic(nil, func() []any { return append(public, given) })
	for _, o := range objects {
		if others[o] != nil {
			copied = append(copied, others[o].randomWords(o, known)...)
		}
	}
	return copied
}

// holding returns a Value for each place that has a text as a word. The leaves may be nil.
func (l *leaves) holding(o *resources.Object, part string) (values []Value) {
	if l == nil {
		return nil
	}
	for _, at := range l.order {
		if !at.isKeys() && len(findWord(strings.Join(l.texts[at], "\n"), part)) > 0 {
			values = append(values, derived(o, at, part))
		}
	}
	return values
}

// WithoutDataOf hides a Secret's values in what the server says about it. Validation errors, admission
// policies and webhooks often quote what they were sent.
func WithoutDataOf(secret *resources.Object, message string) string {
	var spans []span
	for _, plain := range SecretData(secret) {
		quoted := strconv.Quote(plain)
		for _, form := range []string{base64.StdEncoding.EncodeToString([]byte(plain)), plain, quoted[1 : len(quoted)-1]} {
			// Hiding part of the Secret's own name would say what the value is.
			if strings.Contains(secret.String(), form) {
				continue
			}
			// The letters that a very short value takes out of other words would spell it out.
			spans = append(spans, slices.DeleteFunc(findAll(message, form), func(s span) bool {
				return len(form) < minCopied && !s.between(message, " \t\n\"':[", " \t\n\"',]")
			})...)
		}
	}
	return replace(message, spans, unnumbered)
}

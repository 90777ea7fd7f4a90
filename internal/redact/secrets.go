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

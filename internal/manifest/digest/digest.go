// Package digest fingerprints manifest data. Saved plans hold fingerprints,
// so the encoding here is part of their format.
package digest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Of returns a short, stable fingerprint of JSON-compatible values.
func Of(values ...any) string {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = encode((*buffer)[:0], values)
	sum := sha256.Sum256(*buffer)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// encode appends a value in a form that no other value has. An unchanged deploy
// hashes every object, and encoding/json would take a fifth of its time.
func encode(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(out, value)
	case int64:
		return append(strconv.AppendInt(append(out, 'i'), value, 10), ';')
	case map[string]any:
		keys := make([]string, 0, 16)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		out = append(out, '{')
		for _, key := range keys {
			out = encode(appendString(out, key), value[key])
		}
		return append(out, '}')
	case []any:
		return appendList(out, value)
	case []map[string]any:
		return appendList(out, value)
	case []string:
		return appendList(out, value)
	}
	// What is left are null, booleans, floats and named strings.
	return appendString(append(out, '?'), fmt.Sprint(value))
}

func appendString(out []byte, text string) []byte {
	return append(append(strconv.AppendInt(out, int64(len(text)), 10), ':'), text...)
}

func appendList[T any](out []byte, items []T) []byte {
	out = append(out, '[')
	for _, item := range items {
		out = encode(out, item)
	}
	return append(out, ']')
}

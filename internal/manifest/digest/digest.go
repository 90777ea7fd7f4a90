// Package digest fingerprints manifest data. Saved plans hold fingerprints,
// so the encoding here is part of their format.
package digest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strconv"
	"sync"
)

// chunkBytes is how much is encoded before it is hashed, so that a large value needs no large buffer.
const chunkBytes = 16 << 10

var encoders = sync.Pool{New: func() any { return &encoder{hash: sha256.New()} }}

// Of returns a short, stable fingerprint of JSON-compatible values, or of bytes.
func Of(values ...any) string {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.hash.Reset()
	e.encode(values)
	e.flush()
	return base64.RawURLEncoding.EncodeToString(e.hash.Sum(e.out)[:16])
}

// encoder encodes values so that no two different ones give the same bytes. An unchanged deploy hashes every object,
// and encoding/json would take a fifth of its time.
type encoder struct {
	out  []byte
	hash hash.Hash
}

func (e *encoder) flush() {
	e.hash.Write(e.out)
	e.out = e.out[:0]
}

func (e *encoder) encode(value any) {
	if len(e.out) > chunkBytes {
		e.flush()
	}
	switch value := value.(type) {
	case string:
		e.text(value)
	case []byte:
		e.out = append(strconv.AppendInt(append(e.out, 'b'), int64(len(value)), 10), ':')
		e.flush()
		e.hash.Write(value)
	case int64:
		e.out = append(strconv.AppendInt(append(e.out, 'i'), value, 10), ';')
	case map[string]any:
		keys := make([]string, 0, 16)
		for key := range value {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		e.out = append(e.out, '{')
		for _, key := range keys {
			e.text(key)
			e.encode(value[key])
		}
		e.out = append(e.out, '}')
	case []any:
		encodeList(e, value)
	case []map[string]any:
		encodeList(e, value)
	case []string:
		encodeList(e, value)
	default:
		// What is left are null, booleans, floats and named strings.
		e.out = append(e.out, '?')
		e.text(fmt.Sprint(value))
	}
}

func (e *encoder) text(text string) {
	e.out = append(append(strconv.AppendInt(e.out, int64(len(text)), 10), ':'), text...)
}

func encodeList[T any](e *encoder, items []T) {
	e.out = append(e.out, '[')
	for _, item := range items {
		e.encode(item)
	}
	e.out = append(e.out, ']')
}

package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// encode returns a request's body as JSON that means the same when read as YAML,
// which is how the server reads an apply.
func encode(body any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	// Escaping takes six bytes for each <, > and &, which can put a valid object past the server's limit of 3 MiB.
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, err
	}
	var escaped []byte
	for rest := text.Bytes(); ; {
		i := bytes.IndexFunc(rest, yamlNeedsEscape)
		if i < 0 && escaped == nil {
			return rest, nil
		} else if i < 0 {
			return append(escaped, rest...), nil
		}
		r, size := utf8.DecodeRune(rest[i:])
		escaped, rest = fmt.Appendf(append(escaped, rest[:i]...), `\u%04x`, r), rest[i+size:]
	}
}

// yamlNeedsEscape reports whether JSON allows a character in a string that YAML refuses, or takes for a line break.
func yamlNeedsEscape(r rune) bool {
	return r >= 0x7f && (r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff)
}

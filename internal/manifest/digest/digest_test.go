package digest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDifferentValuesDiffer(t *testing.T) {
	values := []any{
		nil, "", "<nil>", true, "true", false, int64(1), "1", 1.5, "1.5",
		[]any{}, map[string]any{}, []any{nil}, []any{""}, []any{[]any{}},
		[]any{"a", "b"}, []any{"b", "a"}, []any{"ab"}, []any{"a", []any{"b"}}, []any{[]any{"a"}, "b"},
		[]any{int64(1), int64(2)}, []any{int64(12)},
		map[string]any{"a": "b"}, map[string]any{"ab": ""}, map[string]any{"a": nil}, map[string]any{"a": map[string]any{}},
	}
	seen := map[string]any{}
	for _, value := range values {
		other, repeated := seen[Of(value)]
		assert.False(t, repeated, "%#v and %#v", value, other)
		seen[Of(value)] = value
	}
}

// Saved plans of earlier releases hold fingerprints, so this one must never change.
func TestEncodingIsStable(t *testing.T) {
	value := map[string]any{"b": []any{int64(1), 2.5, true, nil}, "a": "text"}
	var e encoder
	e.encode(value)
	assert.Equal(t, "{1:a4:text1:b[i1;?3:2.5?4:true?5:<nil>]}", string(e.out))

	long := strings.Repeat("x", 2*chunkBytes)
	sum := sha256.Sum256(fmt.Appendf(nil, "[%d:%si1;]", len(long), long))
	assert.Equal(t, base64.RawURLEncoding.EncodeToString(sum[:16]), Of(long, int64(1)))
}

package resources

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKnownObjectStandsForItsDocument(t *testing.T) {
	const object = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`
	for name, test := range map[string]struct {
		text        string
		replaceable bool
	}{
		"YAML":                {configMap("a"), true},
		"after comments":      {"\n# one\n\n  # two\n" + configMap("a"), true},
		"after a separator":   {"# head\n--- # note\n\n" + configMap("a"), true},
		"with CRLF and a BOM": {"\ufeff# one\r\n" + strings.ReplaceAll(configMap("a"), "\n", "\r\n"), true},
		"JSON":                {"\n\n" + object, true},
		"with CR alone":       {"# one\r" + strings.ReplaceAll(configMap("a"), "\n", "\r"), false},
		"an item of a list":   {`{"apiVersion": "v1", "kind": "List", "items": [` + object + `]}`, false},
		"with a warning":      {configMap("a") + "data: {key: a, key: b}\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			load := func(known func([][]byte) []*Object) *Object {
				objects, err := Load(t.Context(), []string{"-"}, LoadOptions{Stdin: strings.NewReader(test.text), Warn: func(error) {}, Known: known})
				require.NoError(t, err)
				require.Len(t, objects, 1)
				return objects[0]
			}
			parsed := load(nil)
			require.Equal(t, test.replaceable, parsed.Source.Document() != nil)
			if !test.replaceable {
				return
			}
			given := New(parsed.Object)
			known := load(func(documents [][]byte) []*Object {
				assert.Equal(t, [][]byte{parsed.Source.Document()}, documents)
				return []*Object{given}
			})
			assert.Same(t, given, known)
			assert.Equal(t, places([]*Object{parsed}), places([]*Object{known}))
			assert.Equal(t, parsed.At("metadata.name").Source.Line, known.At("metadata.name").Source.Line)
		})
	}
}

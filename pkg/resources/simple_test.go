package resources

import (
	"flag"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// simpleDocuments are all that the simple parser is meant to read.
var simpleDocuments = []string{
	"\n# comment\na: b # comment\n\nc:\n  d: 1\n  e:\n'f': \"g\"\nh: http://i:80/#j",
	"a:\n- b\n-\n- - c\n  - d\n-   e: yes\n    f:\n    - 0x1f\n- # comment\n  g: ~\nh:\n    - -1.0\n",
	"a: {b: [c d, 'e', {\"f\": 1}, []], g: h:i, j: {}, } # comment\nk:\n  [l]\n",
	"a: one\n  - two\n\n\n   three # comment\nb:\n  four\n  # comment\n",
	"a: 'it''s  \n  # no comment\n\n  '\nb: \"\\\"\\\\\\n\\t é\n  c\"\n",
	"a: |\n  one\n\n    # two\n     \n \n# comment\nb:\n- |-\n  three\n\n- c: |\n    four",
}

// requireSameAsFullParser reports whether the simple parser took the text.
func requireSameAsFullParser(t require.TestingT, text string) bool {
	content, line := parseSimple([]byte(text))
	if content == nil {
		return false
	}
	root, err := parseYAML([]byte(text))
	require.NoError(t, err, "%q", text)
	d := decoder{document: &document{}, aliasBytes: new(atomic.Int64)}
	require.Equal(t, d.value(root), content, "%q", text)
	require.Empty(t, d.errs, "%q", text)
	require.Equal(t, root.Line, line, "%q", text)
	return true
}

func TestSimpleParserReadsCommonYAML(t *testing.T) {
	for _, text := range simpleDocuments {
		assert.True(t, requireSameAsFullParser(t, text), text)
	}
}

func TestSimpleParserDeclinesTheRest(t *testing.T) {
	for _, text := range []string{
		"", "- a", "a: &b c", "a: !!str 1", "<<: {a: b}", "a: 1\na: 2", "1: a", "a: >\n  b", "a: |+\n  b", "a: [b,\n  c]", "a:\tb", "a: b\r\n",
		"a: b: c", "a: b\n c: d", "a:\n    b: c\n  d: e", "a: {{ b }}", "a: 'b", `a: "\x41"`, "a: .inf", "a: b\n...\nc: d", "a: \xff",
		"a: " + strings.Repeat("[", 1000), "a:\n" + strings.Repeat("- ", 1000), strings.Repeat("a", 2000) + ": b",
	} {
		assert.False(t, requireSameAsFullParser(t, text), text)
	}
}

func TestSimpleParserAgreesAfterRandomEdits(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	pieces := rapid.SampledFrom(strings.Split("/,/ /  /\n/\n  /- /: /:/#/ #/'/\"/\\/[/]/{/}/|/|-/?/a/1/---/.../&/*/!/%/>", "/"))
	rapid.Check(t, func(t *rapid.T) {
		for range 200 {
			text := rapid.SampledFrom(simpleDocuments).Draw(t, "document")
			for range rapid.IntRange(1, 3).Draw(t, "edits") {
				at := rapid.IntRange(0, len(text)).Draw(t, "at")
				text = text[:at] + pieces.Draw(t, "piece") + text[min(len(text), at+rapid.IntRange(0, 2).Draw(t, "cut")):]
			}
			requireSameAsFullParser(t, text)
		}
	})
}

func FuzzSimpleParser(f *testing.F) {
	for _, text := range simpleDocuments {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { requireSameAsFullParser(t, text) })
}

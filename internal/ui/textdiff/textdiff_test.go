package textdiff

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func TestObjects(t *testing.T) {
	before, after := map[string]any{"b": "2", "a": true}, map[string]any{"b": "22", "a": true}
	lines, err := Objects(before, after)
	require.NoError(t, err)
	assert.Equal(t, []Line{{Same, 0, 0, "a: true"}, {Removed, 1, 1, `b: "2"`}, {Added, 2, 1, `b: "22"`}, {Same, 2, 2, ""}}, lines)

	lines, err = Objects(before, nil)
	require.NoError(t, err)
	assert.Equal(t, []Line{{Removed, 0, 0, "a: true"}, {Removed, 1, 0, `b: "2"`}, {Removed, 2, 0, ""}}, lines)

	lines, err = Objects(nil, nil)
	require.NoError(t, err)
	assert.Empty(t, lines)
}

func TestRenderWritesWhatKubectlWrites(t *testing.T) {
	content := map[string]any{
		"a10": []any{int64(1), 0.5, nil, "yes", "0644", "", map[string]any{"k": []any{}}},
		"a2":  map[string]any{"script": "one\ntwo\n", "long": strings.Repeat("word ", 40), "escape": "\x1b[0m"},
	}
	want, err := yaml.Marshal(content)
	require.NoError(t, err)
	got, err := render(content)
	require.NoError(t, err)
	assert.Equal(t, string(want), strings.Join(got, "\n"))
}

// requireRebuilds checks that a diff holds both sides with their numbers, and
// returns how many lines it changes.
func requireRebuilds(t require.TestingT, before, after []string) (changed int) {
	var left, right []string
	numbered := true
	for _, line := range Lines(before, after) {
		numbered = numbered && line.Left == len(left) && line.Right == len(right)
		if line.Op != Added {
			left = append(left, line.Text)
		}
		if line.Op != Removed {
			right = append(right, line.Text)
		}
		if line.Op != Same {
			changed++
		}
	}
	require.True(t, numbered, "line numbers")
	require.True(t, slices.Equal(before, left), "left side")
	require.True(t, slices.Equal(after, right), "right side")
	return changed
}

// edited returns a text made of so many distinct lines, and a copy in which
// each edit removes, inserts or replaces one.
func edited(seed uint64, length, distinct, edits int) (before, after []string) {
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // Test data.
	line := func() string { return fmt.Sprint("line ", random.IntN(distinct)) }
	for range length {
		before = append(before, line())
	}
	after = slices.Clone(before)
	for range edits {
		i := random.IntN(len(after) + 1)
		after = slices.Replace(after, i, min(i+random.IntN(2), len(after)), []string{line()}[:random.IntN(2)]...)
	}
	return before, after
}

func TestLinesRebuildBothSides(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := edited(
			rapid.Uint64().Draw(t, "seed"),
			rapid.SampledFrom([]int{0, 1, 10, 100, 2100, 3000}).Draw(t, "length"),
			rapid.SampledFrom([]int{1, 3, 400, 1 << 30}).Draw(t, "distinct"),
			rapid.IntRange(0, 200).Draw(t, "edits"))
		if rapid.Bool().Draw(t, "moved") {
			cut := rapid.IntRange(0, len(after)).Draw(t, "cut")
			after = slices.Concat(after[cut:], after[:cut])
		}
		requireRebuilds(t, before, after)
	})
}

var variety = map[string]int{"unique": 1 << 30, "mixed": 5000, "repeated": 20, "two lines": 2}

func TestLongDiffsStayShort(t *testing.T) {
	const edits = 200
	for name, distinct := range variety {
		before, after := edited(1, 20_000, distinct, edits)
		assert.LessOrEqual(t, requireRebuilds(t, before, after), 2*edits, name)
		assert.Zero(t, requireRebuilds(t, before, before), name)
	}
}

func BenchmarkObjects(b *testing.B) {
	for name, distinct := range variety {
		before, after := edited(1, 20_000, distinct, 200)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := Objects(map[string]any{"items": before}, map[string]any{"items": after})
				require.NoError(b, err)
			}
		})
	}
}

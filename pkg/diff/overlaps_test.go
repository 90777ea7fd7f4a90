package diff

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
)

func TestOverlapsAgreesWithALookAtEveryPath(t *testing.T) {
	list := func(changed int) []any {
		items := make([]any, 12)
		items[changed] = "x"
		return items
	}
	objects := []map[string]any{
		{}, {"a": "x", "c": "x"}, {"a": map[string]any{"b": "x"}, "a-b": "x"}, {"a": map[string]any{"b": "y", "c": "y"}},
		{"a": list(2), "b": "x"}, {"a": list(10)}, {"a": list(11)},
	}
	var changes [][]fieldpath.Path
	for _, a := range objects {
		for _, b := range objects {
			changes = append(changes, fields.Changed(a, b))
		}
	}
	for _, paths := range changes {
		for _, path := range slices.Concat(changes...) {
			want := slices.ContainsFunc(paths, func(p fieldpath.Path) bool { return fields.Covers(p, path) || fields.Covers(path, p) })
			assert.Equal(t, want, overlaps(paths, path), "%v %v", paths, path)
		}
	}
}

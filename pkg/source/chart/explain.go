package chart

import (
	"context"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
)

// Merged is what a chart gets, without its own defaults.
type Merged struct {
	Values map[string]any
	// Masked means that some of the values are masks.
	Masked bool
	parts  []part
}

// Explained is one value, and the last file that gives it. Path is as for Helm's --set.
type Explained struct {
	Path  string `json:"path"`
	Value any    `json:"value"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// Merge reads and merges the values, which needs no chart. It masks the secret ones unless showSecrets is set.
func (v Values) Merge(ctx context.Context, showSecrets bool) (*Merged, error) {
	merged, parts, err := v.merge(ctx, fetch.Client{})
	redactor := redact.New(merged.Decrypted)
	if err != nil {
		return nil, redactor.Error(err)
	}
	if showSecrets {
		redactor = nil
	}
	return &Merged{Values: redactor.ChartValues(merged.Given), Masked: redactor != nil, parts: parts}, nil
}

// Explain returns each scalar, and each empty map or list, in the order of the keys.
func (m *Merged) Explain() []Explained {
	last := map[string]part{}
	for _, p := range m.parts {
		eachValue(p.tree, nil, func(path values.Path, value any) {
			// Setting one item of a list fills those before it with nulls.
			_, isItem := path[len(path)-1].(int)
			if _, given := last[path.String()]; value != nil || !isItem || !given {
				last[path.String()] = p
			}
		})
	}
	explained := []Explained{}
	eachValue(m.Values, nil, func(path values.Path, value any) {
		var origin values.Origin
		if p, found := last[path.String()]; found {
			origin = p.origin(path)
		}
		explained = append(explained, Explained{path.String(), value, origin.File, origin.Line})
	})
	return explained
}

func eachValue(tree any, path values.Path, visit func(values.Path, any)) {
	content, _ := tree.(map[string]any)
	items, _ := tree.([]any)
	for _, key := range slices.Sorted(maps.Keys(content)) {
		eachValue(content[key], append(path, key), visit)
	}
	for i, item := range items {
		eachValue(item, append(path, i), visit)
	}
	if len(content)+len(items) == 0 && len(path) > 0 {
		visit(path, tree)
	}
}

package ui

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/deployer/deployer/internal/values"
	"github.com/deployer/deployer/pkg/source/chart"
)

// ExplainedValues prints a line for each value, with the place that gives it.
func (u *UI) ExplainedValues(explained []chart.Explained) error {
	t := table{content: "values", columns: titled("Path", "Value", "From")}
	return list(u, "values", explained, t, func(e chart.Explained) []string {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(e.Value) // values have only JSON's types
		return []string{e.Path, strings.TrimSpace(text.String()), values.Origin{File: e.File, Line: e.Line}.String()}
	})
}

// Values prints a chart's values as YAML, or under -o json as JSON.
func (u *UI) Values(values map[string]any) error {
	if values == nil {
		values = map[string]any{}
	}
	if u.options.Machine {
		return u.document(values)
	}
	text, err := yamlText(values)
	u.Block(cmp.Or(text, "{}\n"))
	return err
}

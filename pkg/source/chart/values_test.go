package chart_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deployer/deployer/pkg/source/chart"
)

func TestInlineValuesTakeGoTypes(t *testing.T) {
	folder := files{"templates/c.yaml": configMap("c", `text: "{{ .Values.count }} {{ first .Values.hosts }}"`)}.write(t)
	inline := func(values map[string]any) *chart.Source {
		return &chart.Source{Ref: folder, Values: chart.Values{Inline: values}}
	}
	assert.Equal(t, "20261229 a", render(t, inline(map[string]any{"count": 20261229, "hosts": []string{"a"}})).data("c")["text"])
	assert.Contains(t, failure(t, inline(map[string]any{"count": func() {}})), "the inline values: json: unsupported type")
}

package chart_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMistypedValues(t *testing.T) {
	folder := files{
		"Chart.yaml": chartFile("shop", "1.0.0") + "dependencies: [{name: cache, version: 1.0.0, alias: hot, condition: hot.enabled, tags: [fast]}]",
		"values.yaml": `{replicaCount: 1, image: {repository: shop, tag: one}, labels: {}, resources: {limits: {cpu: 1}}, env: {MODE: a},
  probe: {path: /}, off: {a: 1}, greeting: "{{ .Values.visitor }}"}`,
		"values.schema.json":     `{"properties": {"documented": {"type": "string"}}}`,
		"templates/_helpers.tpl": `{{ define "image" }}{{ .image.repository }}{{ .image.digest }}{{ end }}{{ define "dump" }}{{ toYaml .value }}{{ end }}`,
		"templates/c.yaml": `{{ if false }}{{ include "image" (dict "image" .Values.image) }}{{ include "dump" (dict "value" .Values.resources "context" $) }}
{{ range $name, $value := .Values.env }}{{ $name }}{{ end }}{{ with .Values.probe }}{{ .port | default $.Values.port }}{{ end }}
{{ index .Values "with-dash" }}{{ tpl .Values.greeting . }}{{ end }}`,
		"charts/cache/Chart.yaml":  chartFile("cache", "1.0.0"),
		"charts/cache/values.yaml": "memory: 1",
	}.write(t)
	for set, want := range map[string]string{
		"replicaCont=2":      "replicaCont; did you mean replicaCount?",
		"replicas=2":         "replicas; did you mean replicaCount?",
		"image.tga=x":        "image.tga; did you mean image.tag?",
		"imgae.tag=x":        "imgae; did you mean image?",
		"repository=x":       "repository; did you mean image.repository?",
		"probe.prot=1":       "probe.prot; did you mean probe.port?",
		"hot.memroy=1":       "hot.memroy; did you mean hot.memory?",
		"nothingLikeIt=true": "nothingLikeIt",

		"labels.team=a,resources.requests.memory=1,env.OTHER=1,global.any=1":    "",
		"image.digest=x,probe.port=1,port=1,with-dash=1,visitor=x,documented=x": "",
		"hot.enabled=false,tags.fast=true":                                      "",
	} {
		a := &app{t: t}
		a.deploy(with(folder, set))
		assert.Equal(t, want, strings.TrimPrefix(strings.Join(a.warnings, "\n"), "chart shop does not know the value "), set)
	}
}

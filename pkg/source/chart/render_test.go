package chart_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/source/chart"
)

func TestValuesMergeAsInHelm(t *testing.T) {
	folder := files{
		"values.yaml":      "a: default\nb: default\ngone: default\nnested: {kept: default, set: default}\n",
		"templates/c.yaml": configMap("c", `all: {{ toJson .Values | quote }}`),
		"first.yaml":       "a: first\nb: first\ngone: null\nnested: {set: first}\n",
		"second.yaml":      "\xff\xfeb\x00:\x00 \x002\x00\r\x00\n\x00",
		"text.txt":         "from a file",
	}.write(t)
	got := render(t, &chart.Source{Ref: folder, Values: chart.Values{
		Files: []string{filepath.Join(folder, "first.yaml"), filepath.Join(folder, "second.yaml"), "-"}, Stdin: strings.NewReader("piped: true"),
		SetJSON: []string{`a="json"`, `{"nested": {"json": [1]}}`}, Set: []string{"a=set,n=1"}, SetString: []string{"s=1"},
		SetFile: []string{"f=" + filepath.Join(folder, "text.txt")}, SetLiteral: []string{"l=x,y"},
	}})
	assert.JSONEq(t, `{"a": "set", "b": 2, "piped": true, "n": 1, "s": "1", "f": "from a file", "l": "x,y",
		"nested": {"kept": "default", "set": "first", "json": [1]}}`, got.data("c")["all"].(string))
}

func TestReusedValues(t *testing.T) {
	template := configMap("c", `v: "{{ .Values.a }} {{ .Values.b }} {{ .Values.tag }} {{ .Values.added }}"`)
	older := files{"values.yaml": "{a: 0, b: 0, tag: old}", "templates/c.yaml": template}.write(t)
	newer := files{"values.yaml": "{a: 0, b: 0, tag: new, added: x}", "templates/c.yaml": template}.write(t)
	for want, flags := range map[string]struct{ reuse, reset bool }{"0 2 new x": {}, "1 2 old x": {reuse: true}, "1 2 new x": {true, true}} {
		a := &app{t: t}
		a.deploy(with(older, "a=1,b=1"))
		upgrade := with(newer, "b=2")
		upgrade.ReuseValues, upgrade.ResetDefaults = flags.reuse, flags.reset
		assert.Equal(t, want, a.deploy(upgrade).data("c")["v"])
	}
}

func TestSubchartsCRDsAndNotes(t *testing.T) {
	crd := "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: caches.example.com}\n"
	s := with(files{
		"Chart.yaml": chartFile("shop", "1.0.0") + `dependencies:
- {name: cache, version: 1.x, alias: hot}
- {name: cache, version: 1.x, alias: cold}
- {name: cache, version: 1.x, alias: spare, condition: spare.enabled}
- {name: lib, version: 1.x}`,
		"values.yaml":                      "{global: {zone: eu}, hot: {size: big}, spare: {enabled: false}}",
		"templates/NOTES.txt":              `{{ include "greet" . }}`,
		"charts/lib/Chart.yaml":            chartFile("lib", "1.0.0") + "type: library",
		"charts/lib/templates/_greet.tpl":  `{{ define "greet" }}hello {{ .Release.Name }}{{ end }}`,
		"charts/cache/Chart.yaml":          chartFile("cache", "1.2.0"),
		"charts/cache/values.yaml":         "size: small",
		"charts/cache/crds/crd.yaml":       crd,
		"charts/cache/templates/NOTES.txt": "not shown",
		"charts/cache/templates/c.yaml":    configMap("{{ .Chart.Name }}", `v: "{{ .Values.size }} {{ .Values.global.zone }}"`),
	}.write(t))
	// Helm changes a chart as it renders it, which must not show the second time.
	for range 2 {
		got := render(t, s)
		assert.Equal(t, []string{"caches.example.com", "cold", "hot"}, got.names())
		assert.Equal(t, "big eu", got.data("hot")["v"])
		assert.Equal(t, "small eu", got.data("cold")["v"])
		assert.Equal(t, "hello web", got.Release.Notes)
		assert.Equal(t, []string{"caches.example.com"}, got.Release.CRDs)
	}
}

func TestManifestsAreReadAsLenientlyAsByHelm(t *testing.T) {
	got := render(t, with(files{"templates/c.yaml": "  " + configMap("a", "k: first, k: last") + "---\n{{- \"\" -}}\n" + configMap("b", "")}.write(t)))
	assert.Equal(t, []string{"a", "b"}, got.names())
	assert.Equal(t, "last", got.data("a")["k"])
}

func TestEveryFormOfTplStillWorks(t *testing.T) {
	got := render(t, with(files{
		"values.yaml": `{plain: "{{ .Release.Name }}", nested: "{{tpl .Values.plain .}}"}`,
		"templates/c.yaml": `{{/* tpl "}} */}}{{ $tpl := . | tpl .Values.plain }}` + configMap("c",
			`v: "{{ $tpl }} {{- tpl (printf " %s)" (tpl .Values.nested $)) . }} {{ tpl `+"`a }} b`"+` . | upper }} tpl x {{ "tpl y" }}"`),
	}.write(t)))
	assert.Equal(t, "web web) A }} B tpl x tpl y", got.data("c")["v"])
}

func TestBadCharts(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"syntax":            {files{"templates/c.yaml": "\n{{ nosuch }}"}, `templates/c.yaml:2): function "nosuch" not defined`},
		"nil":               {files{"templates/c.yaml": "\n\n{{ tpl .Values.a.b . }}"}, "templates/c.yaml:3"},
		"required":          {files{"templates/c.yaml": `{{ required "give a" .Values.a }}`}, "templates/c.yaml:1): give a"},
		"rendered object":   {files{"templates/c.yaml": "apiVersion: v1\nmetadata: {name: c}"}, "templates/c.yaml (rendered):1"},
		"endless include":   {files{"templates/c.yaml": `{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`}, "c.yaml:1: the template calls itself"},
		"endless template":  {files{"templates/c.yaml": `{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`}, "c.yaml:1: the template calls itself"},
		"endless tpl":       {files{"values.yaml": `a: "{{ tpl .Values.a . }}"`, "templates/c.yaml": `{{ tpl .Values.a . }}`}, "c.yaml:1: the template calls itself"},
		"schema":            {files{"values.yaml": "a: text", "values.schema.json": `{"properties": {"a": {"type": "integer"}}}`}, "at '/a': got string, want integer"},
		"kubeVersion":       {files{"Chart.yaml": chartFile("shop", "1.0.0") + "kubeVersion: <1.2.0"}, "needs kubeVersion <1.2.0"},
		"UTF-16":            {files{"templates/c.yaml": "\xff\xfea\x00"}, "templates/c.yaml is in UTF-16"},
		"library":           {files{"Chart.yaml": chartFile("shop", "1.0.0") + "type: library"}, "a library chart cannot be deployed"},
		"no repository":     {files{"Chart.yaml": chartFile("shop", "1.0.0") + "dependencies: [{name: db}]"}, "dependency db: it is not in charts/"},
		"depends on itself": {files{"Chart.yaml": chartFile("shop", "1.0.0") + "dependencies: [{name: shop, repository: 'file://.'}]"}, "nested deeper than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			folder := c.files.write(t)
			message := failure(t, with(folder))
			assert.Contains(t, message, c.want)
			assert.Contains(t, strings.Replace(message, "chart shop", folder, 1), folder)
			assert.NotContains(t, message, "deployer"+"Guard")
			assert.Less(t, len(message), 600)
		})
	}
}

func TestBadValuesFiles(t *testing.T) {
	folder := files{"broken.yaml": "a: 1\nb: c: d\n", "list.yaml": "- a"}.write(t)
	for name, want := range map[string]string{"broken.yaml": "line 2", "list.yaml": "a values file must hold a map", "absent.yaml": "no such file"} {
		assert.Contains(t, failure(t, &chart.Source{Ref: folder, Values: chart.Values{Files: []string{filepath.Join(folder, name)}}}), name+": "+want)
	}
}

func TestBadPackages(t *testing.T) {
	minimal := files{"Chart.yaml": chartFile("shop", "1.0.0")}
	half := string(files{"Chart.yaml": chartFile("half", "1.0.0"), "zeros": strings.Repeat("\x00", 51<<20)}.pack(t, "half/"))
	for want, archive := range map[string][]byte{
		"outside its folder":                    minimal.pack(t, "../"),
		"not a chart package":                   []byte("<html>"),
		"the package is damaged":                minimal.pack(t, "shop/")[:40],
		"unpacks to more than the limit of 100": files{"Chart.yaml": minimal["Chart.yaml"], "charts/a.tgz": half, "charts/b.tgz": half}.pack(t, "shop/"),
		"may not read this machine's files":     files{"Chart.yaml": minimal["Chart.yaml"] + "dependencies: [{name: x, repository: 'file://x'}]"}.pack(t, "shop/"),
	} {
		require.Contains(t, failure(t, with(filepath.Join(files{"shop.tgz": string(archive)}.write(t), "shop.tgz"))), want)
	}
}

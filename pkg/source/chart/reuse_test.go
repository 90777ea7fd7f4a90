package chart_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deployer/deployer/pkg/source/chart"
)

// everyInput prints each input of a render into the ConfigMaps "own" and "sub".
var everyInput = files{
	"values.yaml": "fallback: old",
	"page.txt":    "old",
	"templates/own.yaml": configMap("own", `template: old, helper: {{ include "helper" . }}, file: {{ .Files.Get "page.txt" }}, fallback: {{ .Values.fallback }},
  given: "{{ .Values.given }} {{ kindOf .Values.given }}", version: "{{ .Chart.Version }}", password: "{{ randAlphaNum 16 }}", revision: "{{ .Release.Revision }}",
  kube: {{ .Capabilities.KubeVersion.Version }}, widgets: "{{ .Capabilities.APIVersions.Has "example.com/v1" }}"`),
	"templates/_helpers.tpl":        `{{ define "helper" }}old{{ end }}`,
	"templates/NOTES.txt":           "rendered",
	"charts/sub/Chart.yaml":         chartFile("sub", "1.0.0"),
	"charts/sub/values.yaml":        "v: old",
	"charts/sub/templates/sub.yaml": configMap("sub", "v: {{ .Values.v }}"),
}

// inputChanges each change one thing.
var inputChanges = []struct {
	name   string
	files  files
	source func(*chart.Source)
}{
	{name: "template", files: files{"templates/own.yaml": configMap("own", "template: new")}},
	{name: "new template", files: files{"templates/more.yaml": configMap("more", "")}},
	{name: "helper", files: files{"templates/_helpers.tpl": `{{ define "helper" }}new{{ end }}`}},
	{name: "file", files: files{"page.txt": "new"}},
	{name: "ignored file", files: files{".helmignore": "page.txt"}},
	{name: "default", files: files{"values.yaml": "fallback: new"}},
	{name: "version", files: files{"Chart.yaml": chartFile("shop", "1.0.1")}},
	{name: "notes", files: files{"templates/NOTES.txt": "new"}},
	{name: "subchart's default", files: files{"charts/sub/values.yaml": "v: new"}},
	{name: "subchart's template", files: files{"charts/sub/templates/sub.yaml": configMap("sub", "v: new")}},
	{name: "value", source: func(s *chart.Source) { s.Values.Set = []string{"given=2"} }},
	{name: "value's type", source: func(s *chart.Source) { s.Values.SetString = []string{"given=1"} }},
	{name: "Kubernetes version", source: func(s *chart.Source) { s.KubeVersion = "1.30.0" }},
	{name: "API versions", source: func(s *chart.Source) { s.APIVersions = []string{"example.com/v1"} }},
}

// withChanges returns a function that makes a Source of everyInput with some of inputChanges.
func withChanges(t *testing.T, chosen ...int) func() *chart.Source {
	all := maps.Clone(everyInput)
	for _, i := range chosen {
		maps.Copy(all, inputChanges[i].files)
	}
	folder := all.write(t)
	return func() *chart.Source {
		s := with(folder, "given=1")
		for _, i := range chosen {
			if change := inputChanges[i].source; change != nil {
				change(s)
			}
		}
		return s
	}
}

func TestStoredOutputIsUsedOnlyForTheSameInput(t *testing.T) {
	// Notes that no template printed show that none ran.
	deployed := func(t *testing.T) *app {
		a := &app{t: t}
		a.deploy(withChanges(t)())
		a.last.Notes = "stored"
		return a
	}
	assert.Equal(t, "stored", deployed(t).deploy(withChanges(t)()).Release.Notes, "the same chart in another folder")

	for i, change := range inputChanges {
		t.Run(change.name, func(t *testing.T) {
			assert.NotEqual(t, "stored", deployed(t).deploy(withChanges(t, i)()).Release.Notes)
		})
	}
	for name, spoil := range map[string]func(*app){
		"--dry-run-all": func(a *app) { a.always = true },
		"lost":          func(a *app) { a.last.Output = nil },
		"edited":        func(a *app) { a.last.Output.Files["shop/templates/own.yaml"] = configMap("own", "") },
		"damaged":       func(a *app) { a.last.Output.Files["shop/templates/own.yaml"] = "{" },
	} {
		a := deployed(t)
		spoil(a)
		again := a.deploy(withChanges(t)())
		assert.Equal(t, []any{"rendered", "1"}, []any{again.Release.Notes, again.data("own")["revision"]}, name)
	}
}

func TestStoredOutputIsWhatARenderWouldGive(t *testing.T) {
	choices := rapid.SliceOfN(rapid.IntRange(0, len(inputChanges)-1), 0, 2)
	a := &app{t: t}
	for seed := range 40 {
		// Each input is deployed twice, so that half of the deploys can use the stored output.
		input := withChanges(t, choices.Example(seed/2)...)
		before := app{t: t, revision: a.revision, last: a.last, always: true}
		got := a.deploy(input())
		if before.last == nil {
			continue
		}
		want := before.deploy(input())
		require.Equal(t, want.names(), got.names())
		for _, name := range want.names() {
			require.Equal(t, want.data(name), got.data(name))
		}
		require.Equal(t, []any{want.Release.Notes, want.Secrets}, []any{got.Release.Notes, got.Secrets})
	}
}

func TestAChangedSchemaIsChecked(t *testing.T) {
	a, strict := &app{t: t}, maps.Clone(everyInput)
	a.deploy(with(everyInput.write(t)))
	strict["values.schema.json"] = `{"required": ["absent"]}`
	_, err := a.try(with(strict.write(t)))
	require.ErrorContains(t, err, "do not fit values.schema.json")
}

func TestReusedValuesKeepTheTypesOfTheirNumbers(t *testing.T) {
	folder := files{
		"values.yaml":      "limit: 2",
		"given.yaml":       "size: 2000000",
		"templates/c.yaml": configMap("c", `over: "{{ gt .Values.limit 1.0 }}", size: "{{ .Values.size }}", count: "{{ .Values.count }}"`),
	}.write(t)
	a := &app{t: t, always: true}
	first := a.deploy(&chart.Source{Ref: folder, Values: chart.Values{Files: []string{folder + "/given.yaml"}, Set: []string{"count=2000000"}}})
	assert.Equal(t, first.data("c"), a.deploy(&chart.Source{Ref: folder, ReuseValues: true}).data("c"))
}

func TestSourcesThatShareAChartKeepTheirOwnValues(t *testing.T) {
	folder, shared := everyInput.write(t), &chart.Shared{}
	for _, test := range []struct {
		set, want string
		warnings  int
	}{{"sub.v=first,fallbak=1", "first", 1}, {"given=1", "old", 0}} {
		a, s := &app{t: t}, with(folder, test.set)
		s.Shared = shared
		assert.Equal(t, test.want, a.deploy(s).data("sub")["v"])
		assert.Len(t, a.warnings, test.warnings)
	}
}

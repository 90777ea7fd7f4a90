package chart_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/pkg/source/chart"
)

func TestRunawayTemplatesStopAtALimit(t *testing.T) {
	const (
		loop  = `{{ $m := dict }}{{ $_ := set $m "m" $m }}`
		large = "larger than the limit of 64 MiB"
		steps = "limit of 5 million steps"
		holds = "holds itself"
		// This leaves a hundred thousand steps, so that the test is quick.
		spent = `{{ range 4900000 }}{{ break }}{{ end }}`
	)
	for text, want := range map[string]string{
		`{{ until 1000000000 }}`:                                                        large,
		`{{ until -1000000000 }}`:                                                       large,
		`{{ untilStep 0 1000000000 2 }}`:                                                large,
		`{{ seq 1000000000 }}`:                                                          large,
		`{{ seq 0 2 1000000000 }}`:                                                      large,
		`{{ repeat 1000000000 "ab" }}`:                                                  large,
		`{{ "a" | nindent 1000000000 }}`:                                                large,
		`{{ randAlphaNum 1000000000 }}`:                                                 large,
		`{{ randBytes 1000000000 }}`:                                                    large,
		`{{ printf "%999999d" (until 9999) }}`:                                          large,
		`{{ printf "%*d" 999999 (until 9999) }}`:                                        large,
		`{{ $s := repeat 99999 "a" }}{{ replace "a" $s $s }}`:                           large,
		`{{ $s := repeat 99999 "a" }}{{ regexReplaceAll "." $s $s }}`:                   large,
		`{{ until 99999 | join (repeat 99999 "a") }}`:                                   large,
		`{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:                  large,
		`{{ $l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end }}`:              large,
		`{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ $l }}`:          large,
		`{{ $s := repeat 9999999 "a" }}{{ range 999 }}{{ $_ := toString $s }}{{ end }}`: "limit of 1024 MiB",
		`{{ range 999999 }}` + strings.Repeat("a", 999) + `{{ end }}`:                   "print more than the limit",
		`{{ range 1000000000 }}{{ end }}`:                                               steps,
		`{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}`:              steps,
		`{{ tpl "{{ range 1000000000 }}{{ end }}" . }}`:                                 steps,
		spent + `{{ range 9999 }}{{ randAlpha 9 }}{{ end }}`:                            steps,
		spent + `{{ range 9999 }}{{ toYaml 1 }}{{ end }}`:                               steps,
		`{{ until 999999 | uniq }}`:                                                     steps,
		spent + `{{ define "a" }}{{ if . }}{{ template "a" (rest .) }}{{ template "a" (rest .) }}{{ end }}{{ end }}{{ template "a" until 99 }}`: steps,
		`{{ define "a" }}{{ range 1 }}{{ template "a" }}{{ end }}{{ end }}{{ template "a" }}`:                                                   "calls itself",
		spent + `{{ range 60000 }}{{ break }}{{ end }}{{ genPrivateKey "rsa" }}`:                                                                steps,
		loop + `{{ $_ := dict $m 1 }}`:          holds,
		loop + `{{ $m }}`:                       holds,
		loop + `{{ printf "%v" $m }}`:           holds,
		loop + `{{ toYaml $m }}`:                holds,
		loop + `{{ $m | toJson }}`:              holds,
		loop + `{{ $m | toToml }}`:              holds,
		loop + `{{ list $m | toYamlPretty }}`:   holds,
		loop + `{{ $_ := deepCopy $m }}`:        holds,
		loop + `{{ $_ := quote $m }}`:           holds,
		loop + `{{ $_ := int $m }}`:             holds,
		loop + `{{ $_ := merge $m $m }}`:        holds,
		loop + `{{ $_ := merge (dict) $m $m }}`: holds,
		`{{ fromYaml "a: &a [*a]" }}`:           "aliases expand",
	} {
		t.Run(text[max(len(text)-50, 0):], func(t *testing.T) {
			message := failure(t, with(files{"templates/c.yaml": "\n" + text}.write(t)))
			assert.Contains(t, message, want)
			assert.Contains(t, message, "templates/c.yaml:2")
			assert.NotContains(t, message, "deployer")
		})
	}
}

func TestComparingAMapThatHoldsItselfIsAnError(t *testing.T) {
	for _, text := range []string{`eq $m $m`, `ne $m $m`, `eq (list) $m`, `$m | eq $m`, `eq (get $m "m") nil $m`} {
		message := failure(t, with(files{"templates/c.yaml": `{{ $m := dict }}{{ $_ := set $m "m" $m }}` + "\n{{ " + text + " }}"}.write(t)))
		assert.Contains(t, message, "a map or a list can be compared only with nil")
		assert.Contains(t, message, "templates/c.yaml:2")
		assert.NotContains(t, message, "deployer")
	}
}

func TestAliasedSubchartsStopAtALimit(t *testing.T) {
	nested, folder := files{}, ""
	for range 12 {
		nested[folder+"Chart.yaml"] = chartFile("db", "1.0.0") + "dependencies:\n"
		for _, alias := range []string{"a", "b", "c", "d"} {
			nested[folder+"Chart.yaml"] += "- {name: db, version: 1.0.0, alias: " + alias + "}\n"
		}
		folder += "charts/db/"
	}
	nested[folder+"Chart.yaml"] = chartFile("db", "1.0.0")
	assert.Contains(t, failure(t, with(nested.write(t))), "more than the limit of 2000 subcharts")
}

func TestCountingChangesNoOutput(t *testing.T) {
	long := strings.Repeat("long ", 20)
	folder := files{
		"values.yaml":      "list: [1, 2]\nmap: {a: b}",
		"templates/_a.tpl": `{{ define "kept" }}kept{{ end }}{{ define "deep" }}{{ if . }}{{ include "deep" (rest .) }}{{ end }}{{ end }}`,
		"templates/_0.tpl": `{{ define "kept" }} {{/* empty */}} {{ end }}`,
		"templates/c.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {v: {{ include `v` . | quote }}}\n" + `{{ define "v" -}}
			{{- /* a }} comment */ -}} ` + long + `{{/**/}}` + long + `{{ include "kept" . }} {{ include "deep" (until 900) }}
			{{ .Capabilities.KubeVersion }} {{ .Values.none }} {{-3}} {{ 3 | }} {{3|}} {{ "}}" -}}  {{ '"' }}
			{{ $x := 1 }}{{$x = 2}}{{ $x }}{{ $.Values.map.a }} {{ toYaml nil }} {{ .Values.none | toJson }} {{ toJson (fromYaml "a: 1").a -}}
			{{ range $i, $v := .Values.list -}} {{ $i }} {{ else }} no {{ end }} {{ range .Values.none }}{{ else -}} ` + long + `{{ end }}
			{{ $_ := set . "root" . }}{{ $_ = merge (dict "a" 1) . }}{{ len (append (list .) .) }} {{ (pick . "root").root.Release.Name }}
			{{range $v:=.Values.list|rest|}}{{$v}}{{end}} {{ range $x = list 7 }}{{ end }}{{ $x }} {{range(list "=")}}{{.}}{{end}} {{ range $.Values.map }}{{ . }}{{ end }}
			{{ eq . nil }} {{ ne nil .Values.list }} {{ eq .Values.none .Values.map }} {{ eq 1 $x 7 }} {{ $x | eq 7 }} {{ .Values.none | ne .Values.map }} {{ eq .Values.map.a "b" }}
			{{ block "b" . }}{{ printf "%5d|%v" 1 nil }}{{ end }} {{ untilStep 0 1000000000 -1 }}
		{{- end }}`,
	}
	path := folder.write(t)
	loaded, err := loader.LoadDir(path)
	require.NoError(t, err)
	values, err := util.ToRenderValues(loaded, nil, common.ReleaseOptions{Name: "web"}, common.DefaultCapabilities)
	require.NoError(t, err)
	helms, err := engine.Engine{}.RenderWithContext(t.Context(), loaded, values)
	require.NoError(t, err)
	var want struct{ Data map[string]any }
	require.NoError(t, yaml.Unmarshal([]byte(helms["shop/templates/c.yaml"]), &want))
	assert.Equal(t, want.Data, render(t, with(path)).data("c"))

	assert.Contains(t, failure(t, with(files{"templates/c.yaml": `{{ env "HOME" }}`}.write(t))), `function "env" not defined`)
}

func TestErrorsQuoteTheTemplateAsItWasWritten(t *testing.T) {
	for text, want := range map[string]string{
		`{{ range .Release.Name }}{{ end }}`:                          "at <.Release.Name>",
		`{{ .Values | fromYaml }}`:                                    "at <fromYaml>",
		`{{ indent (toYaml (list 1)) "a" }}`:                          "wrong type",
		`{{ tpl "{{ range $a := (x) }}{{ toYaml $a }}{{ end }}" . }}`: `cannot parse template "{{ range $a := (x) }}{{ toYaml $a }}{{ end }}"`,
	} {
		message := failure(t, with(files{"templates/c.yaml": text}.write(t)))
		assert.Contains(t, message, want)
		assert.NotContains(t, message, "deployer")
	}
}

func TestAliasesInAChartStopAtALimit(t *testing.T) {
	// The YAML library refuses many aliased values, but not a few that are large.
	vast := fmt.Sprintf("a: &a %s\nb: [%s]\n", strings.Repeat("a", 1<<20), strings.Repeat("*a,", 300))
	sub := files{"Chart.yaml": chartFile("db", "1.0.0"), "values.yaml": vast}
	for want, chartFiles := range map[string]files{
		"values.yaml: line 2":            {"values.yaml": vast},
		"Chart.yaml: line 5":             {"Chart.yaml": chartFile("shop", "1.0.0") + vast},
		"Chart.lock: line 2":             {"Chart.lock": vast},
		"charts/db/values.yaml: line 2":  {"charts/db/Chart.yaml": sub["Chart.yaml"], "charts/db/values.yaml": vast},
		"db.tgz: db/values.yaml: line 2": {"charts/db.tgz": string(sub.pack(t, "db/"))},
		"c.yaml (rendered):":             {"templates/c.yaml": vast},
	} {
		message := failure(t, with(chartFiles.write(t)))
		assert.Contains(t, message, want)
		assert.Contains(t, message, "aliases expand to more than the limit")
	}
	given := filepath.Join(t.TempDir(), "given.yaml")
	require.NoError(t, os.WriteFile(given, []byte(vast), 0o600))
	assert.Contains(t, failure(t, &chart.Source{Ref: files{}.write(t), Values: chart.Values{Files: []string{given}}}), "given.yaml: line 2: aliases expand")
}

package project

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/app"
)

// write makes a new working directory with files, given as name and content.
func write(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(files[i]), 0o755))
		require.NoError(t, os.WriteFile(files[i], []byte(files[i+1]), 0o755))
	}
}

const head = "apiVersion: deployer/v1\nkind: Project\nname: platform\n"

// oneApp is a project whose app reads vars.yaml and v.yaml.gotmpl.
const oneApp = head + `environments: {test: {varsFiles: [vars.yaml], clusters: [{context: main}]}}
apps: [{name: db, chart: repo/db, values: [v.yaml.gotmpl]}]`

func valuesJSON(t *testing.T, showSecrets bool, vars ...string) (string, error) {
	all, err := Values(t.Context(), "deployer.yaml", Options{Environment: "test", Vars: vars}, showSecrets)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(all[0].Values)
	return string(text), err
}

func TestTemplatesMeanWhatTheyMeanToHelmfile(t *testing.T) {
	t.Chdir("testdata/helmfile")
	t.Setenv("REGION", "north")
	written, err := os.ReadFile("want.yaml")
	require.NoError(t, err)
	want, err := yaml.YAMLToJSON(written)
	require.NoError(t, err)
	got, err := valuesJSON(t, true)
	require.NoError(t, err)
	require.JSONEq(t, string(want), got)
}

func TestTheOrderOfVariables(t *testing.T) {
	const project = head + `vars: {m: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, list: [1, 2]}}
environments:
  test:
    varsFiles: ["${environment}.yaml", {path: absent.yaml, optional: true}]
    vars: {m: {c: 3, d: 3, e: 3, f: 3}}
    clusters: [{context: main, varsFiles: ["${context}.yaml.gotmpl"], vars: {m: {e: 5, f: 5}}}]
apps: [{name: db, chart: repo/db, values: [{inline: "${m}"}], set: {text: "${m.a}-${m.f}", given: "${given}"}}]`
	write(t, "deployer.yaml", project, "test.yaml", "m: {b: 2, c: 2, list: [3]}", "main.yaml.gotmpl", "m: {d: {{ add .Values.m.c 1 }}, e: 4}")
	for given, want := range map[string]string{"7": "7", "1.10": `"1.10"`, "a: b #c,d": `"a: b #c,d"`, "[a, true]": `["a", true]`, `"7"`: `"7"`, "": `""`, "null": `"null"`} {
		got, err := valuesJSON(t, false, "m.f=6", "given="+given)
		require.NoError(t, err)
		require.JSONEq(t, `{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6, "list": [3], "text": "1-6", "given": `+want+`}`, got)
	}
}

func TestAMistakeInATemplateHasItsLine(t *testing.T) {
	for template, want := range map[string]string{
		"a: 1\nb: {{ .Values.db.absent }}":                                     `v.yaml.gotmpl:2: at <.Values.db.absent>: map has no entry for key "absent"`,
		"\n\n{{ nothing }}":                                                    `v.yaml.gotmpl:3: function "nothing" not defined`,
		`a: {{ exec "id" (list) }}`:                                            `v.yaml.gotmpl:1: at <exec "id" (list)>: error calling exec: a template may not run a program`,
		`a: {{ requiredEnv "NOT_SET_ANYWHERE" }}`:                              "the environment variable NOT_SET_ANYWHERE is not set",
		"{{ range until 9 }}\nk{{ . }}: 1\n{{ end }}\nb: c: d":                 "v.yaml.gotmpl:4: in the template's output: mapping values are not allowed",
		"\n{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}": "v.yaml.gotmpl:2: the templates ",
		`{{ repeat 1000000000 "ab" }}`:                                         "v.yaml.gotmpl:1: a value in the template is larger than the limit",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:      "v.yaml.gotmpl:1: the template calls itself without end",
		`{{ tpl (readFile "v.yaml.gotmpl") . }}`:                               "v.yaml.gotmpl:1: the template calls itself without end",
		"{{/* a comment\n*/}}\na: ref+vault://secret/db#/password":             "v.yaml.gotmpl:3: ref+vault: this reference needs the program vals",
		"a: ref+file://vars.yaml#/db/absent":                                   "v.yaml.gotmpl:1: ref+file: vars.yaml has no value at /db/absent",
		"a: ref+sops://vars.yaml#/db/port":                                     "vars.yaml is not encrypted with SOPS",
	} {
		t.Setenv("PATH", "")
		write(t, "deployer.yaml", oneApp, "vars.yaml", "db: {port: 1}", "v.yaml.gotmpl", template)
		_, err := valuesJSON(t, false)
		require.ErrorContains(t, err, want)
	}
}

func TestAnotherSchemeGoesToVals(t *testing.T) {
	write(t, "deployer.yaml", oneApp, "vars.yaml", "", "v.yaml.gotmpl", "a: ref+vault://db#/password",
		"bin/vals", "#!/bin/sh\nsed 's/ref+vault:/from-vault:/'\n")
	bin, err := filepath.Abs("bin")
	require.NoError(t, err)
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	got, err := valuesJSON(t, true)
	require.NoError(t, err)
	require.JSONEq(t, `{"a": "from-vault://db#/password"}`, got)
}

func encrypt(t *testing.T, text string) string {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	return key.Encrypt("vars.yaml", text)
}

func TestWhatDependsOnASecretIsMasked(t *testing.T) {
	vars := encrypt(t, "password: correct-horse\npin: 42\nflag: true\nhost_unencrypted: db.example.com")
	write(t, "deployer.yaml", oneApp, "vars.yaml", vars, "v.yaml.gotmpl", `
cut: {{ .Values.password | trunc 3 }}
hashed: {{ .Values.password | sha256sum | trunc 6 | quote }}
length: {{ len .Values.password }}
digits: {{ .Values.pin | toString | len }}
stars: "{{ repeat (len .Values.password) "*" }}"
sum: {{ add .Values.pin 1 }}
flag: {{ .Values.flag }}
reference: ref+sops://vars.yaml#/pin
fetched: {{ fetchSecretValue "ref+sops://vars.yaml#/password" | upper | trunc 4 }}
public: {host: {{ .Values.host_unencrypted }}, same: 42, {{ if .Values.flag }}switched: here{{ end }} }`)
	all, err := Values(t.Context(), "deployer.yaml", Options{Environment: "test"}, false)
	require.NoError(t, err)
	for _, e := range all[0].Explain() {
		require.Equal(t, !strings.HasPrefix(e.Path, "public."), strings.Contains(fmt.Sprint(e.Value), "value not shown"), "%+v", e)
	}

	require.NoError(t, os.WriteFile("v.yaml.gotmpl", []byte(`{{ fail (print "bad: " .Values.password) }}`), 0o644))
	_, err = valuesJSON(t, false)
	require.ErrorContains(t, err, "bad: <value not shown>")

	require.NoError(t, os.WriteFile("deployer.yaml", []byte(strings.Replace(oneApp, "chart:", `namespace: "${password}", chart:`, 1)), 0o644))
	_, err = valuesJSON(t, false)
	require.EqualError(t, err, "deployer.yaml:5: the variable password is secret, and namespace cannot be masked; set it in a file that is not encrypted")
}

func TestAFileIsDecryptedOnce(t *testing.T) {
	vars := encrypt(t, "password: correct-horse")
	sops, err := exec.LookPath("sops")
	require.NoError(t, err)
	write(t, "vars.yaml", vars, "bin/sops", "#!/bin/sh\necho >> calls\nexec '"+sops+"' \"$@\"\n", "deployer.yaml", head+`
environments: {test: {clusters: [{context: a, varsFiles: [vars.yaml]}, {context: b, varsFiles: [vars.yaml]}]}}
defaults: {values: [vars.yaml, {inline: {a: "ref+sops://vars.yaml#/password"}}]}
apps: [{name: one, chart: repo/db}, {name: two, chart: repo/db}]`)
	bin, err := filepath.Abs("bin")
	require.NoError(t, err)
	t.Setenv("PATH", bin)
	_, err = ReadNames("deployer.yaml", "test")
	require.NoError(t, err)
	require.NoFileExists(t, "calls", "completion decrypts nothing")
	_, err = valuesJSON(t, false)
	require.NoError(t, err)
	calls, err := os.ReadFile("calls")
	require.NoError(t, err)
	require.Len(t, calls, 1)
}

func TestExplain(t *testing.T) {
	write(t, "deployer.yaml", head+"include: [team/apps.yaml]\nenvironments: {test: {clusters: [{context: main}]}}",
		"team/apps.yaml", `apps:
- name: db
  chart: repo/db
  values:
  - a.yaml
  - b.yaml.gotmpl
  - inline:
      image:
        tag: new
  set: {"list[1]": z}`,
		"team/a.yaml", "image:\n  name: db\n  tag: old\nlist:\n- x\n- w\nempty: {}",
		"team/b.yaml.gotmpl", "{{- range until 2 }}\nk{{ . }}: 1\n{{- end }}\n\nlast:\n  {{- dict \"a.b\" 1 | toYaml | nindent 2 }}")
	all, err := Values(t.Context(), "deployer.yaml", Options{Environment: "test"}, false)
	require.NoError(t, err)
	var lines []string
	for _, e := range all[0].Explain() {
		lines = append(lines, fmt.Sprintf("%s=%v %s:%d", e.Path, e.Value, e.File, e.Line))
	}
	require.Equal(t, []string{
		"empty=map[] team/a.yaml:7", "image.name=db team/a.yaml:2", "image.tag=new team/apps.yaml:9", "k0=1 team/b.yaml.gotmpl:2", "k1=1 team/b.yaml.gotmpl:2",
		`last.a\.b=1 team/b.yaml.gotmpl:6`, "list[0]=x team/a.yaml:5", "list[1]=z team/apps.yaml:10",
	}, lines)
}

func TestWorkThatRendersNothingNeedsNoKey(t *testing.T) {
	vars := encrypt(t, "password: correct-horse\nflag: true\nnamespace_unencrypted: data")
	t.Setenv(sopstest.KeyVariable, sopstest.NewKey(t).Private)
	load := func(old, replacement string, skipSources bool) (*Project, error) {
		write(t, "deployer.yaml", strings.Replace(oneApp, old, replacement, 1), "vars.yaml", vars, "v.yaml.gotmpl", "")
		return Load("deployer.yaml", Options{Environment: "test", SkipSources: skipSources})
	}
	p, err := load("chart:", `namespace: "${namespace_unencrypted}", set: {a: "${password}"}, chart:`, true)
	require.NoError(t, err)
	require.Equal(t, "data", p.Clusters[0].Apps[0].Namespace)

	const noKey = "vars.yaml: it is encrypted with SOPS, and no key that opens it is available"
	_, err = load("", "", false)
	require.ErrorContains(t, err, noKey)
	_, err = load("chart:", `enabled: "${flag}", chart:`, true)
	require.ErrorContains(t, err, noKey)
	_, err = load("[vars.yaml]", "[vars.yaml, v.yaml.gotmpl]", true)
	require.ErrorContains(t, err, noKey)
}

func TestTheLengthOfASecretReachesNoObject(t *testing.T) {
	write(t, "deployer.yaml", strings.Replace(oneApp, "repo/db", "./chart", 1), "vars.yaml", encrypt(t, "password: correct-horse"),
		"chart/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}",
		"chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values }} }", "v.yaml.gotmpl", `
stars: "{{ repeat (len .Values.password) "*" }}"
both: "{{ .Values.password }} has {{ len .Values.password }}"
url: "db://me:{{ .Values.password }}@readable"`)
	p, err := Load("deployer.yaml", Options{Environment: "test"})
	require.NoError(t, err)
	rendered, err := p.Render(t.Context(), app.PlanOptions{})
	require.NoError(t, err)
	data := fmt.Sprint(rendered[0].Objects[0].Object["data"])
	require.NotRegexp(t, `\*|13`, data)
	require.Contains(t, data, "@readable")
}

func TestATemplateMayDemandALengthOfASecret(t *testing.T) {
	write(t, "deployer.yaml", oneApp, "vars.yaml", encrypt(t, "{key: sixteen-letters!, password: correct-horse}"), "v.yaml.gotmpl", `
{{ if ne (len .Values.key) 16 }}{{ fail "the key needs 16 bytes" }}{{ end }}
length: {{ len .Values.password }}
region: north`)
	got, err := valuesJSON(t, false)
	require.NoError(t, err)
	require.Contains(t, got, "north")
	require.NotContains(t, got, "13")
}

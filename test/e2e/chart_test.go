package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

// randomChart has a password, a certificate and a time, and a pod template that follows them all.
const randomChart Manifest = `{{ $password := randAlphaNum 20 }}{{ $ca := genSelfSignedCertWithKey "web" nil nil 365 (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: "{{ $password }}", given: "{{ .Values.token }}", tls.crt: {{ $ca.Cert | quote }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: "{{ .Values.colour }}", url: "db://admin:{{ $password }}@db"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum: "{{ print $password $ca.Cert | sha256sum }}", at: "{{ now.UnixNano }}"}
    spec: {containers: [{name: web, image: "web:1"}]}
`

// lookupChart keeps its password as published charts do.
const lookupChart Manifest = `{{ $live := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $live }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  found: "{{ not (empty $live) }}"
  other: "{{ dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "other") }}"
  widgets: "{{ .Capabilities.APIVersions.Has "$GROUP/v1/Widget" }}"
`

func chartArgs(e *Env, chart string, flags ...string) []string {
	return append([]string{"deploy", "-a", e.App, "--chart", chart, "-y", "--wait=false"}, flags...)
}

func requireNoWrite(t *testing.T, e *Env, args ...string) {
	t.Helper()
	require.Empty(t, e.Record(func() { e.Run(args...) }).Writes())
}

func TestChartKeepsItsRandomValuesForLife(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(randomChart)
	e.File("chart/values.yaml", "colour: red\nsize: 1\ntoken: ''")
	e.File("chart/templates/NOTES.txt", "Painted {{ .Values.colour }} with {{ .Values.token }}")
	first := e.Run(chartArgs(e, chart, "--set", "token=plain-but-secret")...)
	secret := e.Field("secret/login", ".data")
	password := strings.TrimSuffix(strings.TrimPrefix(e.Field("configmap/settings", ".data.url"), "db://admin:"), "@db")
	assert.Contains(t, first.Stdout, "ssa mode")
	assert.Contains(t, first.Stdout, "Painted red with <value not shown>")

	var again Result
	require.Empty(t, e.Record(func() { again = e.Run(chartArgs(e, chart, "--reuse-values")...) }).Writes())
	assert.NotContains(t, again.Stdout, "Painted")

	key := sopstest.NewKey(t)
	e.Run("diff", "-a", e.App, "--chart", chart, "--reuse-values", "--set", "colour=blue", "--out", "plan", "--encrypt-to", key.Public)
	e.Run("deploy", "--plan", "plan", "--identity", e.File("key", Manifest(key.Private)), "-y", "--wait=false")
	assert.Equal(t, "blue", e.Field("configmap/settings", ".data.colour"))
	requireNoWrite(t, e, chartArgs(e, chart, "--reuse-values")...)

	get := func(args ...string) string {
		return e.Run(append(append([]string{"get"}, args...), "-a", e.App)...).Stdout
	}
	assert.Equal(t, "colour: blue\ntoken: plain-but-secret\n", get("values", "--diff-mask=false"))
	assert.JSONEq(t, `{"colour": "red", "size": 1, "token": "<-- value not shown (#1)"}`, get("values", "--all", "--revision", "1", "-o", "json"))
	assert.Equal(t, "Painted blue with <value not shown>\n", get("notes"))
	assert.Contains(t, get("manifest", "--diff-mask=false"), password)
	for _, shown := range []string{get("manifest"), e.Run("render", "-a", e.App, "--chart", chart).Stdout} {
		assert.Contains(t, shown, "db://admin:<value not shown")
		assert.NotContains(t, shown, password)
	}

	e.Run("rollback", "-a", e.App, "-y", "--wait=false")
	assert.Equal(t, "red", e.Field("configmap/settings", ".data.colour"))
	requireNoWrite(t, e, chartArgs(e, chart, "--reuse-values")...)
	assert.Equal(t, secret, e.Field("secret/login", ".data"))

	e.Run(chartArgs(e, chart, "--reuse-values", "--regenerate")...)
	assert.NotContains(t, e.Field("configmap/settings", ".data.url"), password)
}

func TestChartWithoutHistoryOrSecrets(t *testing.T) {
	e := NewSSA(t)
	chart := e.Chart(randomChart)
	reader := e.Restricted(Rule{Verbs: "*", Resources: "configmaps deployments"}, Rule{Verbs: "get list", Resources: "secrets"})
	require.Empty(t, reader.Record(func() { reader.Fail(chartArgs(e, chart)...) }).Writes())

	e.Run(chartArgs(e, chart, "--history-max", "0", "--set", "token=plain-but-secret")...)
	requireNoWrite(t, e, chartArgs(e, chart, "--history-max", "0", "--reuse-values")...)
	assert.Contains(t, e.Run("get", "values", "-a", e.App).Stdout, "token: <-- value not shown")
	assert.Contains(t, e.Fail("get", "manifest", "-a", e.App).Stderr, "keeps no revisions")
}

func TestChartWithDamagedRecordedValues(t *testing.T) {
	e := NewSSA(t)
	deploy := chartArgs(e, e.Chart(randomChart))
	e.Run(deploy...)
	secret := e.Field("secret/login", ".data")
	damage := func(part string) { e.Patch("admin", "secret/deployer."+e.App+"."+part, `{"data": {"data": "AAAA"}}`) }

	damage("chart")
	e.Run(deploy...)
	assert.Equal(t, secret, e.Field("secret/login", ".data"), "the revision has a copy")

	damage("chart")
	damage("v1")
	require.Empty(t, e.Record(func() { assert.Contains(t, e.Fail(deploy...).Stderr, "reading the chart's recorded values") }).Writes())
}

func TestChartSeesTheCluster(t *testing.T) {
	e := NewSSA(t)
	deploy := chartArgs(e, e.Chart(lookupChart))
	e.Run(deploy...)
	password := e.Field("secret/login", ".data.password")
	requireNoWrite(t, e, deploy...)
	assert.JSONEq(t, `{"found": "false", "other": "none", "widgets": "false"}`, e.Field("configmap/settings", ".data"))

	e.Create("admin", ConfigMap("other", "v", "1"))
	e.Run(deploy...)
	assert.JSONEq(t, `{"found": "true", "other": "1", "widgets": "false"}`, e.Field("configmap/settings", ".data"))

	e.WithApp("crd").Deploy(CRD("Widget"))
	e.Run(deploy...)
	assert.Equal(t, "true", e.Field("configmap/settings", ".data.widgets"))
	assert.Equal(t, password, e.Field("secret/login", ".data.password"))
}

func TestStoredOutputHidesNoDriftAndNoLookup(t *testing.T) {
	e := NewSSA(t)
	deploy := chartArgs(e, e.Chart(`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  accounts: "{{ range (lookup "v1" "ServiceAccount" .Release.Namespace "").items }}{{ if ne .metadata.name "default" }}{{ .metadata.name }}{{ end }}{{ end }}"
  other: "{{ dig "data" "v" "none" (lookup "v1" "ConfigMap" .Release.Namespace "other") }}"
`), "--ssa-force")
	e.Create("admin", ConfigMap("other", "v", "1"))
	e.Run(deploy...)
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() { e.Remove("configmap/settings") }, `{"accounts": "", "other": "1"}`},
		{func() { e.Apply("admin", ConfigMap("settings", "other", "edited")) }, `{"accounts": "", "other": "1"}`},
		{func() { e.Apply("admin", ConfigMap("other", "v", "2")) }, `{"accounts": "", "other": "2"}`},
		{func() { e.Remove("configmap/other") }, `{"accounts": "", "other": "none"}`},
		{func() { e.Create("admin", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}") }, `{"accounts": "robot", "other": "none"}`},
	} {
		step.change()
		e.Run(deploy...)
		assert.JSONEq(t, step.want, e.Field("configmap/settings", ".data"))
		requireNoWrite(t, e, append(deploy, "--dry-run-all")...)
	}
}

func TestChartCRDsAreUpgradedSharedAndKept(t *testing.T) {
	e := NewSSA(t)
	const crd = "crd/widgets.$GROUP"
	chart := e.Chart(Custom("Widget", "{{ .Release.Name }}"))
	e.Create("helm", CRD("Widget"))
	e.File("chart/crds/widget.yaml", CRD("Widget").Label("version", "1"))
	e.Run(chartArgs(e, chart, "-n", "new-$ID", "--create-namespace")...)
	assert.Equal(t, "1", e.Field(crd, ".metadata.labels.version"))

	e.File("chart/crds/widget.yaml", CRD("Widget").Label("version", "2"))
	assert.Contains(t, e.Run(chartArgs(e.WithApp("second"), chart)...).Stdout, "is left alone")
	assert.Equal(t, "1", e.Field(crd, ".metadata.labels.version"))
	e.Run(chartArgs(e, chart, "-n", "new-$ID")...)
	assert.Equal(t, "2", e.Field(crd, ".metadata.labels.version"))

	e.Delete("-n", "new-$ID")
	assert.True(t, e.Exists("widget.$GROUP/second"))
	assert.Empty(t, e.Field("namespace/new-$ID", ".metadata.deletionTimestamp"))
}

func TestBadChartsWriteNothing(t *testing.T) {
	e := NewSSA(t)
	for template, want := range map[Manifest]string{
		"\n\n{{ .Values.a.b }}":           "chart/templates/all.yaml:3",
		ConfigMap("a").With("unknown: 1"): "chart/templates/all.yaml (rendered)",
		`{{ define "a" }}{{ tpl "{{ include \"a\" . }}" . }}{{ end }}{{ include "a" . }}`: "calls itself without end",
	} {
		var result Result
		require.Empty(t, e.Record(func() { result = e.Fail(chartArgs(e, e.Chart(template))...) }).Writes())
		assert.Contains(t, result.Stderr, want)
	}
	assert.Contains(t, e.Fail("deploy", "-a", e.App, "-f", "chart", "-y").Stderr, "--chart")
	e.File("values.yaml", "replicas: 2")
	assert.Contains(t, e.Fail(chartArgs(e, "chart", "-f", "values.yaml")...).Stderr, "give a chart's values with --values")
}

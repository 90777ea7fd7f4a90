package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/source/chart"
)

// shopChart has a value in a pod, one in a Secret, a password that it looks up and a hook.
var shopChart = paintChart + Service("web") + `---
{{ $live := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $live }} }
stringData: {{ .Values.paint | default dict | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:{{ .Values.tag | default 1 }}"}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
data: {revision: "{{ .Release.Revision }}"}
`

func exportArgs(e *Env, flags ...string) []string {
	return append([]string{"export", "--to-helm", "-a", e.App, "-y"}, flags...)
}

func helmHistory(e *Env) (lines []string) {
	e.t.Helper()
	var revisions []struct {
		Revision int
		Status   string
	}
	require.NoError(e.t, json.Unmarshal([]byte(e.Helm("history", e.App, "-o", "json").Stdout), &revisions))
	for _, r := range revisions {
		lines = append(lines, fmt.Sprint(r.Revision, " ", r.Status))
	}
	return lines
}

func requireNothingOfOurs(e *Env, refs ...string) {
	e.t.Helper()
	require.False(e.t, e.Exists("configmap/$APP"))
	require.Empty(e.t, e.Names("secret", "deployer/app"))
	require.Empty(e.t, e.Names("secret", setAside))
	for _, ref := range refs {
		o := e.Get(ref)
		require.NotContains(e.t, fmt.Sprint(o.GetLabels(), o.GetAnnotations()), "kapp.k14s.io", ref)
		for _, entry := range o.GetManagedFields() {
			require.NotContains(e.t, entry.Manager, "deployer", ref)
		}
	}
}

func TestExportLeavesAnOrdinaryRelease(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"ssa": nil, "client-side": {"--ssa=false"}, "scoped": {"--default-label-scoping-rules"}} {
		t.Run(name, func(t *testing.T) {
			e := NewSSA(t).Plain()
			folder := e.Chart(shopChart)
			e.File("chart/crds/widget.yaml", CRD("Widget"))
			e.Run(chartArgs(e, folder, append(flags, "--set", "paint.door=red")...)...)
			e.Run(chartArgs(e, folder, "--set", "paint.door=blue,paint.roof=black")...)
			e.Run("restart", "-a", e.App, "-y", "--wait=false")
			pods, password := e.Field("deployment/web", ".spec.template"), e.Field("secret/login", ".data.password")

			requireNoWrite(t, e, exportArgs(e, "--diff-run")...)
			assert.NotContains(t, e.Run(exportArgs(e)...).Stdout, "next upgrade")
			requireNothingOfOurs(e, "deployment/web", "service/web", "secret/login", "configmap/paint", "configmap/hook", "crd/widgets.$GROUP")
			assert.Equal(t, []string{"1 superseded", "2 deployed"}, helmHistory(e))
			assert.Contains(t, e.Helm("status", e.App).Stdout, "STATUS: deployed")
			assert.Contains(t, e.Helm("get", "values", e.App).Stdout, "roof: black")
			assert.Contains(t, e.Helm("get", "hooks", e.App).Stdout, "name: hook")

			e.Helm("upgrade", e.App, folder, "--set", "paint.door=green")
			assert.JSONEq(t, `{"base": "white", "door": "green"}`, e.Field("configmap/paint", ".data"))
			assert.Equal(t, password, e.Field("secret/login", ".data.password"))
			// Client-side, Helm never removes a key of stringData.
			assert.Equal(t, name == "scoped", e.Field("secret/login", ".data.roof") != "")
			assert.Equal(t, "3", e.Field("configmap/hook", ".data.revision"))
			e.Helm("rollback", e.App, "1")
			assert.Equal(t, "red", e.Field("configmap/paint", ".data.door"))
			assert.Equal(t, pods, e.Field("deployment/web", ".spec.template"))
			e.Helm("upgrade", e.App, folder, "--reuse-values", "--set", "tag=2")
			e.Helm("uninstall", e.App)
			assert.Empty(t, e.Names("secret"))
			assert.True(t, e.Exists("crd/widgets.$GROUP"))
		})
	}
}

func TestAReleaseGoesBackAndForth(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart(shopChart)
	e.Helm("install", e.App, folder)
	pods, password := e.Field("deployment/web", ".spec.template"), e.Field("secret/login", ".data.password")
	for round := range 2 {
		e.Run("import", "-a", e.App, "-y")
		e.Run(chartArgs(e, folder, "--set", fmt.Sprintf("paint.ours%d=red", round))...)
		assert.JSONEq(t, fmt.Sprintf(`{"base": "white", "ours%d": "red"}`, round), e.Field("configmap/paint", ".data"))
		e.Run(exportArgs(e)...)
		e.Run("import", "-a", e.App, "-y")
		e.Run("diff", "-a", e.App, "--chart", folder, "--reuse-values", "--exit-code")
		e.Run(exportArgs(e)...)
		e.Helm("upgrade", e.App, folder, "--set", "paint.helms=blue")
		assert.JSONEq(t, `{"base": "white", "helms": "blue"}`, e.Field("configmap/paint", ".data"))
	}
	assert.Equal(t, []string{"1 superseded", "2 superseded", "3 superseded", "4 superseded", "5 deployed"}, helmHistory(e))
	assert.Equal(t, pods, e.Field("deployment/web", ".spec.template"))
	assert.Equal(t, password, e.Field("secret/login", ".data.password"))
}

func TestExportWarnsOfWhatHelmWouldGenerate(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart(randomChart)
	e.Run(chartArgs(e, folder, "--history-max", "0")...)
	pods, url := e.Field("deployment/web", ".spec.template"), e.Field("configmap/settings", ".data.url")
	for range 2 {
		shown := e.Run(exportArgs(e)...).Output()
		assert.Regexp(t, `secret/login .* would generate data.password, data.tls.crt anew`, shown)
		assert.Regexp(t, `configmap/settings .* would generate data.url anew`, shown)
		assert.NotContains(t, shown, strings.TrimSuffix(strings.TrimPrefix(url, "db://admin:"), "@db"))
		assert.Contains(t, e.Helm("get", "manifest", e.App).Stdout, url)
		e.Run("import", "-a", e.App, "-y")
	}
	e.Run(chartArgs(e, folder)...)
	assert.Equal(t, pods, e.Field("deployment/web", ".spec.template"))
}

func TestExportAfterAFailedDeploy(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart(paintChart + "{{ if .Values.job }}\n" + Job("migrate", "migrate:1").Pods(Failed) + "{{ end }}")
	e.Run(chartArgs(e, folder)...)
	e.Fail("deploy", "-a", e.App, "--chart", folder, "-y", "--set", "job=true")
	e.Run(exportArgs(e)...)
	assert.Equal(t, []string{"1 deployed", "2 failed"}, helmHistory(e))
	e.Helm("upgrade", e.App, folder, "--set", "job=true")
}

func TestExportRefusesBeforeItWrites(t *testing.T) {
	e := NewSSA(t).Plain()
	requireRefusal(e, exportArgs(e), "does not exist")
	e.Deploy(ConfigMap("paint"))
	requireRefusal(e, exportArgs(e), "delete --orphan")
	folder := e.Chart(paintChart)
	e.Run(chartArgs(e, folder)...)
	requireRefusal(e, []string{"export", "-a", e.App, "-y"}, "--to-helm")
	requireRefusal(e, exportArgs(e, "-n", "default", "--app-namespace", e.NS), "was not deployed to namespace default")
	require.Empty(t, e.Record(func() { e.WithStdin("n\n").Fail("export", "--to-helm", "-a", e.App) }).Writes())

	require.NoError(t, os.Rename(folder, folder+"-moved"))
	requireRefusal(e, exportArgs(e), "Name it with --chart")
	e.File("other/Chart.yaml", "{apiVersion: v2, name: chart, version: 2.0.0}")
	requireRefusal(e, exportArgs(e, "--chart", "other"), "does not match 1.0.0")
	e.Run(exportArgs(e, "--chart", folder+"-moved")...)
	requireNoWrite(t, e, exportArgs(e)...)
}

func TestExportRefusesAChartThatNoLongerRendersAnObject(t *testing.T) {
	e := NewSSA(t).Plain()
	once := Manifest(`---
{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: once, annotations: {helm.sh/resource-policy: keep}}}
{{ end }}
`)
	e.Run(chartArgs(e, e.Chart(ConfigMap("first")+once), "--release-name", "db")...)
	e.Chart(ConfigMap("second") + once)
	requireRefusal(e, exportArgs(e), "so Helm would not get configmap/first")

	e.Chart(ConfigMap("first") + once)
	assert.Contains(t, e.Run(exportArgs(e)...).Output(), "the release is named db")
	assert.Contains(t, e.Helm("get", "manifest", "db").Stdout, "name: first")
}

func TestExportKilledAtEachWrite(t *testing.T) {
	if !SSA {
		t.Skip("it runs once, with SSA=1")
	}
	prepare := func(e *Env) []string {
		e.Create("helm", helmRecord(e.t, e, e.App, 1, "deployed", ConfigMap("paint"))+madeByHelm(ConfigMap("paint"), e.App))
		e.Run("import", "-a", e.App, "-y")
		e.Run(chartArgs(e, e.Chart(paintChart+ConfigMap("second")))...)
		return exportArgs(e)
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := NewSSA(t)
		args := prepare(e)
		killAt(e, n, args)
		if e.Exists("configmap/$APP") && e.Get("configmap/$APP").GetAnnotations()["deployer/export"] != "" {
			require.Contains(t, e.Fail("delete", "-a", e.App, "-y").Stderr, "export of app '"+e.App+"' to Helm is unfinished")
		}
		e.Run(args...)
		requireNothingOfOurs(e, "configmap/paint", "configmap/second")
		require.Equal(t, []string{"1 superseded", "2 deployed"}, helmHistory(e))
		require.Contains(t, e.Helm("get", "manifest", e.App).Stdout, "name: second")
	})
}

func TestAnUnfinishedExportCanBeTakenBack(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart(paintChart)
	e.Run(chartArgs(e, folder)...)
	killAt(e, 4, exportArgs(e))
	require.Equal(t, []string{"1 deployed"}, helmHistory(e))
	requireRefusal(e, chartArgs(e, folder), "is unfinished")
	requireRefusal(e, []string{"import", "-a", e.App, "-y"}, "is unfinished")
	e.Run(chartArgs(e, folder, "--adopt", "--set", "paint.door=red")...)
	assert.Empty(t, e.Helm("list", "-q").Stdout)
}

func TestExportOfAProject(t *testing.T) {
	key := sopstest.NewKey(t)
	e := withMainContext(NewSSA(t).Plain()).WithEnv(sopstest.KeyVariable + "=" + key.Private)
	folder := e.Chart(paintChart)
	e.File("extra.yaml", ConfigMap("extra"))
	e.File("plain.yaml", ConfigMap("plain"))
	e.File("secret.yaml", Manifest(key.Encrypt("secret.yaml", "paint: {door: hidden-colour}")))
	writeProject(e, e.App+`, chart: chart, values: [secret.yaml], files: [extra.yaml],
      patches: [{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: paint}, data: {patched: here}}"}]`, "plain")
	e.Run(deployProject...)
	args := []string{"export", "--to-helm", "-e", "test", "-y"}
	requireRefusal(e, args, "--skip-app")

	shown := e.Run(append(args, "--skip-app", "plain")...).Output()
	assert.Regexp(t, `configmap/extra .* is not from the chart`, shown)
	assert.Regexp(t, `configmap/paint .* would change data.patched,`, shown)
	assert.Contains(t, shown, "holds the decrypted values")
	assert.NotContains(t, shown, "hidden-colour")
	e = e.WithEnv("KUBECONFIG=" + e.Cluster.Kubeconfig)
	assert.Contains(t, e.Helm("get", "manifest", e.App).Stdout, "patched: here")
	e.Helm("upgrade", e.App, folder)
	assert.JSONEq(t, `{"base": "white", "door": "hidden-colour"}`, e.Field("configmap/paint", ".data"))
	assert.True(t, e.Exists("configmap/extra"))
}

func TestAProgramExportsAnApp(t *testing.T) {
	e, ctx := NewSSA(t).Plain(), t.Context()
	e.Run(chartArgs(e, e.Chart(paintChart))...)
	_, a := embedded(t, e)
	export, err := a.PlanExport(ctx, &chart.Source{}, app.PlanOptions{})
	require.NoError(t, err)
	assert.Equal(t, "chart 1.0.0", export.Chart)
	require.NoError(t, export.Apply(ctx, app.ApplyOptions{}))
	assert.Equal(t, []string{"1 deployed"}, helmHistory(e))
}

func TestExportOfAProjectKeepsToTheLock(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.0.0", "first")
	p.project("{name: db, namespace: $NS, chart: db, repo: '" + p.serve(p.folder()) + "', version: ^1.0.0}")
	p.Run("lock")
	withMainContext(p.Env).Run(deployProject...)
	p.publish("1.0.0", "again")
	args := []string{"export", "--to-helm", "-e", "test", "-y"}
	requireRefusal(withMainContext(p.withEmptyCache().Env), args, "version 1.0.0 was published again")
	assert.NotContains(t, withMainContext(p.Env).Run(args...).Output(), "next upgrade", "the cache has the locked package")
}

func TestARenamedAppIsNotInstalledAgainAfterItsExport(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-settings'}}")
	e.Run("deploy", "-a", "old", "--chart", folder, "-y")
	e.Run("rename", "-a", "old", "--new-name", e.App, "-y")
	e.Run(exportArgs(e)...)
	requireNoWrite(t, e, exportArgs(e)...)
	e.Helm("upgrade", "old", folder, "--history-max", "1")
	e.Helm("upgrade", "old", folder, "--history-max", "1")
	requireRefusal(e, chartArgs(e, folder), "import -a "+e.App+" --release-name old")
	e.Run("diff", "-a", e.App, "--chart", folder, "--release-name", e.App)

	e.Run("import", "-a", e.App, "--release-name", "old", "-y")
	e.Run("diff", "-a", e.App, "--chart", folder, "--exit-code")
	e.Run(exportArgs(e)...)
	e.Helm("uninstall", "old", "--keep-history")
	e.Run(chartArgs(e, folder)...)
}

func TestAnExportThatIsRunAgainRepeatsItsWarnings(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Run(chartArgs(e, e.Chart(randomChart))...)
	e.Proxy(func(c *Call) {
		if c.Method == http.MethodDelete && strings.HasSuffix(c.URL.Path, "/configmaps/"+e.App) {
			c.Answer(http.StatusForbidden)
		}
	}).Fail(exportArgs(e)...)
	require.Empty(t, e.Names("secret", "deployer/app"))
	setLock(e, "dead", time.Now().Add(-time.Hour))
	shown := e.Run(exportArgs(e)...).Output()
	assert.Contains(t, shown, "Helm has the release already")
	assert.Regexp(t, `secret/login .* would generate data.password, data.tls.crt anew`, shown)
}

// Helm's install makes a checksum of another password than the Secret gets, and its first upgrade corrects that.
func TestHelmCorrectsAChecksumOnlyOnceAfterAnExport(t *testing.T) {
	e := NewSSA(t).Plain()
	folder := e.Chart(paintChart + `---
{{ define "password" }}{{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ include "password" . }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {checksum: "{{ include "password" . | sha256sum }}"}}
    spec: {containers: [{name: web, image: "web:1"}]}
`)
	pods := func() string { return e.Field("deployment/web", ".spec.template") }
	e.Helm("install", e.App, folder)
	installed := pods()
	e.Run("import", "-a", e.App, "-y")
	e.Run(chartArgs(e, folder, "--set", "paint.door=red")...)
	e.Run(chartArgs(e, folder, "--set", "paint.door=blue")...)
	e.Run(exportArgs(e)...)
	require.Equal(t, installed, pods())

	e.Helm("upgrade", e.App, folder)
	corrected := pods()
	require.NotEqual(t, installed, corrected)
	for _, revision := range []string{"3", "2"} {
		e.Helm("rollback", e.App, revision)
		assert.Equal(t, corrected, pods(), revision)
	}
}

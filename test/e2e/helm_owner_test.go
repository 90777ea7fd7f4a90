package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const setAside = "owner=deployer-set-aside"

// paintChart has a key for each of the values below paint.
const paintChart Manifest = `apiVersion: v1
kind: ConfigMap
metadata: {name: paint}
data: {{ merge (dict "base" "white") (.Values.paint | default dict) | toJson }}
`

// asImportedEarlier leaves Helm its records, as the import of earlier releases did.
func asImportedEarlier(e *Env, kind string) {
	for _, name := range e.Names(kind, setAside) {
		e.Patch("helm", kind+"/"+name, "metadata: {labels: {owner: helm}}")
	}
	e.Patch("deployer", "configmap/$APP", "metadata: {annotations: {deployer/helm-records: null, deployer/masks: null}}")
}

func TestHelmCannotChangeAnImportedRelease(t *testing.T) {
	t.Parallel()
	for _, driver := range []string{"secret", "configmap"} {
		t.Run(driver, func(t *testing.T) {
			e := NewSSA(t).Plain().WithEnv("HELM_DRIVER=" + driver)
			chart := e.Chart(paintChart)
			e.Helm("install", e.App, chart)
			e.Helm("upgrade", e.App, chart, "--set", "paint.door=red", "--history-max", "1")
			e.Helm("upgrade", e.App, chart, "--set", "paint.door=blue", "--history-max", "1")
			e.Patch("somebody", "configmap/paint", "data: {base: edited}")
			e.Run("import", "-a", e.App, "-y")
			version := e.ResourceVersion("configmap/paint")
			for command, says := range map[string]string{
				"uninstall $APP": "not found", "rollback $APP 2": "not found", "upgrade $APP " + chart: "has no deployed releases",
				"upgrade --install $APP " + chart: "invalid ownership metadata",
			} {
				assert.Contains(t, e.StartHelm(strings.Fields(command)...).Wait().Stderr, says, command)
			}
			assert.Equal(t, version, e.ResourceVersion("configmap/paint"))
			assert.Contains(t, e.Helm("get", "values", e.App, "--revision", "3").Stdout, "door: blue")
			requireNoWrite(t, e, "import", "-a", e.App, "-y")

			e.Run("export", "--to-helm", "-a", e.App, "-y")
			assert.Empty(t, e.Names(driver, setAside))
			e.Helm("rollback", e.App, "2", "--server-side=false")
			assert.Equal(t, "red", e.Field("configmap/paint", ".data.door"))

			e.Run("import", "-a", e.App, "-y")
			e.Delete()
			assert.Empty(t, e.Names(driver))
		})
	}
}

func TestADeploySetsAsideWhatAnEarlierImportLeft(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(paintChart)
	e.Helm("install", e.App, chart)
	e.Run("import", "-a", e.App, "-y")
	for _, args := range [][]string{chartArgs(e, chart), {"import", "-a", e.App, "-y"}, e.DeployArgs(ConfigMap("paint", "base", "white"))} {
		asImportedEarlier(e, "secret")
		assert.Contains(t, e.Run(args...).Output(), "set aside")
		assert.Empty(t, e.Helm("list", "-q").Stdout)
		requireNoWrite(t, e, args...)
	}
}

func TestAnotherReleaseOfTheAppsNameIsLeftAlone(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Helm("install", e.App, e.Chart(ConfigMap("theirs")))
	chart := e.Chart(paintChart)
	e.Run(chartArgs(e, chart)...)
	requireNoWrite(t, e, chartArgs(e, chart)...)
	requireRefusal(e, []string{"export", "--to-helm", "-a", e.App, "-y"}, "Helm has another release named")
}

func TestWhatHelmHasDeployedSinceAnImportIsKept(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(paintChart)
	e.Helm("install", e.App, chart)
	e.Run("import", "-a", e.App, "-y")
	e.Run(chartArgs(e, chart, "--set", "paint.door=red")...)
	asImportedEarlier(e, "secret")
	e.Helm("upgrade", e.App, chart, "--set", "paint.door=blue,paint.roof=black", "--force-conflicts")

	for _, args := range [][]string{chartArgs(e, chart, "--reuse-values"), {"rollback", "-a", e.App, "-y"}, {"export", "--to-helm", "-a", e.App, "-y"}} {
		requireRefusal(e, args, "Helm has deployed revision 2")
	}
	e.Run("import", "-a", e.App, "-y")
	assert.Equal(t, []string{"1 succeeded", "2 succeeded", "3 succeeded"}, revisionsOf(e))
	e.Run(chartArgs(e, chart, "--reuse-values", "--set", "paint.door=green")...)
	assert.JSONEq(t, `{"base": "white", "door": "green", "roof": "black"}`, e.Field("configmap/paint", ".data"))
	assert.Contains(t, e.Run("import", "-a", e.App, "-y").Stdout, "is an app already")
	e.Run("rollback", "-a", e.App, "-y", "--to", "2")
	assert.JSONEq(t, `{"base": "white", "door": "red"}`, e.Field("configmap/paint", ".data"))
}

func TestImportStopsIfHelmDeploysDuringThePrompt(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(paintChart)
	e.Helm("install", e.App, chart)
	overtaken := e.Proxy(BeforeWrite(1, func() { e.Helm("upgrade", e.App, chart, "--set", "paint.door=red") }))
	assert.Contains(t, overtaken.Fail("import", "-a", e.App, "-y").Stderr, "Helm has changed release")
	e.Run("import", "-a", e.App, "-y")
	assert.Contains(t, e.Run("get", "values", "-a", e.App).Stdout, "door: red")
}

func TestImportKilledAtEachWrite(t *testing.T) {
	if !SSA {
		t.Skip("it runs once, with SSA=1")
	}
	prepare := func(e *Env) []string {
		e.Create("helm", helmRecord(e.t, e, e.App, 1, "superseded", ConfigMap("a", "v", "1"))+
			helmRecord(e.t, e, e.App, 2, "deployed", ConfigMap("a", "v", "2"))+madeByHelm(ConfigMap("a", "v", "2"), e.App))
		return []string{"import", "-a", e.App, "-y"}
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := NewSSA(t)
		args := prepare(e)
		killAt(e, n, args)
		e.Run(args...)
		require.Len(t, e.Names("secret", setAside), 2)
		require.Equal(t, []string{"1 succeeded", "2 succeeded"}, revisionsOf(e))
		e.Run("diff", "-a", e.App, "--exit-code")
	})
}

func TestImportOfARecordInAnotherNamespace(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Create("test", Namespace("flux-$ID"))
	e.Create("helm", helmRecord(t, e, e.App, 1, "deployed", ConfigMap("a")).In("flux-$ID")+madeByHelm(ConfigMap("a"), e.App))
	e.Run("import", "-a", e.App, "-n", "flux-$ID", "-y")
	e.NoDiff(ConfigMap("a"))
	assert.Len(t, e.Names("flux-$ID/secret", setAside), 1)

	e.Run("export", "--to-helm", "-a", e.App, "-y")
	assert.Empty(t, e.Names("flux-$ID/secret"))
	assert.Equal(t, e.App+"\n", e.Helm("list", "-q").Stdout)
}

func TestImportUnderAnotherName(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-settings"}}`)
	e.Helm("install", "db", chart)
	e.Run("import", "-a", e.App, "--release-name", "db", "-y")
	e.Run("diff", "-a", e.App, "--chart", chart, "--exit-code")
	e.Run("rename", "-a", e.App, "--new-name", "renamed", "-y")
	requireNoWrite(t, e, "import", "--all", "-y")
	e.Run("export", "--to-helm", "-a", "renamed", "-y")
	assert.Equal(t, "db\n", e.Helm("list", "-q").Stdout)
}

func TestImportPassesOverAFaultyTestHook(t *testing.T) {
	e := NewSSA(t).Plain()
	hooks := ""
	for _, faulty := range []string{
		"kind: Pod\nmetadata: {name: no-version, annotations: {helm.sh/hook: test}}",
		"apiVersion: v1\nmetadata: {name: no-kind, annotations: {helm.sh/hook: test}}",
		"apiVersion: v1\nkind: Pod\nmetadata: {annotations: {helm.sh/hook: test}}",
		"apiVersion: v9\nkind: Odd\nmetadata: {name: unknown, annotations: {helm.sh/hook: test}}",
		"apiVersion: v1\nkind: Pod\nmetadata: {name: No_Name, labels: {number: 1}, annotations: {helm.sh/hook: test}}\nspec: {containers: 3}",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: plain, annotations: {helm.sh/hook: test}}\ndata: {key: not base64}",
	} {
		hooks += "---\n" + faulty + "\n"
	}
	chart := e.Chart(paintChart + Manifest("{{ if .Values.faulty }}\n"+hooks+"{{ end }}"))
	e.Helm("install", e.App, chart, "--set", "faulty=true,paint.door=red")
	e.Helm("upgrade", e.App, chart, "--reset-values")
	e.Run("import", "-a", e.App, "-y")
	assert.Equal(t, []string{"1 succeeded", "2 succeeded"}, revisionsOf(e))
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, "red", e.Field("configmap/paint", ".data.door"))
}

func TestImportKeepsALargeInteger(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {set: "{{ .Values.keep }}", file: "{{ .Values.size }}", v: "{{ .Values.v }}"}}`)
	e.Helm("install", e.App, chart, "--set", "keep=86400000", "-f", e.File("values.yaml", "size: 5000000"))
	e.Run("import", "-a", e.App, "-y")
	e.Run(chartArgs(e, chart, "--reuse-values", "--set", "v=2")...)
	assert.JSONEq(t, `{"set": "86400000", "file": "5e+06", "v": "2"}`, e.Field("configmap/a", ".data"))
}

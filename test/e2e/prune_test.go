package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAHookMadeIsNeverPruned(t *testing.T) {
	e := NewSSA(t)
	hooks := (Secret("once", "password", "hunter2") + CRD("Widget")).helmHook("pre-install", "", "")
	chart := e.Chart(ConfigMap("a", "v", "{{ .Values.v }}") + "{{ if .Release.IsInstall }}\n" + hooks + "{{ end }}\n" +
		"{{ if .Release.IsUpgrade }}\n" + Secret("later").helmHook("post-upgrade", "", "") + "{{ end }}\n")
	e.Run(chartArgs(e, chart, "--set", "v=1")...)
	once := e.UID("secret/once")
	e.Run(chartArgs(e, chart, "--set", "v=2")...)
	requireNoWrite(t, e, chartArgs(e, chart, "--set", "v=2")...)
	e.Run("diff", "-a", e.App, "--exit-code")
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, once, e.UID("secret/once"))
	assert.True(t, e.Exists("secret/later") && e.Exists("crd/widgets.$GROUP"))

	e.Delete()
	assert.Empty(t, e.Names("secret"))
}

func TestARollbackLeavesWhatMovedIn(t *testing.T) {
	e := NewSSA(t)
	one := e.WithApp("one")
	one.Deploy(ConfigMap("one") + Secret("moved"))
	e.Create("kubectl-create", Secret("adopted"))
	uids := []string{e.UID("secret/moved"), e.UID("secret/adopted")}
	e.Deploy(ConfigMap("two"))
	after := ConfigMap("two") + Secret("moved") + Secret("adopted") + Secret("created")
	e.Deploy(after, "--adopt", "--adopt-from", "one")
	one.Deploy(ConfigMap("one"))

	assert.Contains(t, one.Run("rollback", "-a", one.App, "-y").Stderr, "has moved to app '"+e.App+"'")
	one.Run("diff", "-a", one.App, "--exit-code")
	require.Contains(t, e.membersOf("secret"), "moved")

	// Each rollback undoes the one before, and the history soon lacks the revision that adopted them.
	for _, created := range []bool{false, true, false} {
		e.Run("rollback", "-a", e.App, "-y", "--history-max", "2")
		require.Equal(t, uids, []string{e.UID("secret/moved"), e.UID("secret/adopted")})
		require.Equal(t, created, e.Exists("secret/created"))
	}
	e.Run("diff", "-a", e.App, "--exit-code")
	e.Deploy(ConfigMap("two"))
	assert.False(t, e.Exists("secret/moved"), "a deploy of files that lack it prunes it")
}

func TestARollbackLeavesWhatMovedWithinAProject(t *testing.T) {
	e := withMainContext(NewSSA(t))
	writeProject(e, "one", "two")
	deploy := func(one, two Manifest, flags ...string) Result {
		e.File("one.yaml", ConfigMap("a")+one)
		e.File("two.yaml", ConfigMap("b")+two)
		return e.Try(deployProjectWith(flags...)...)
	}
	e.succeeded(deploy(Secret("moved"), ""))
	uid := e.UID("secret/moved")
	require.Contains(t, deploy("", Secret("moved")+Job("bad", "a:1").Pods(Failed), "--rollback-on-failure").Stderr, "Rolled back")
	require.Equal(t, uid, e.UID("secret/moved"))
	e.succeeded(deploy("", Secret("moved")))
	e.Run("rollback", "-a", "two", "-y", "--context", "main", "-n", e.NS)
	require.Equal(t, uid, e.UID("secret/moved"))

	orphaned := e.Run("delete", "-e", "test", "--orphan", "-y").Output()
	assert.Contains(t, orphaned, "orphaning one, two: 3 orphan")
	assert.Contains(t, orphaned, "2 apps orphaned")
	assert.NotRegexp(t, `\d delete|apps deleted|DELETED`, orphaned)
}

// widgetsWith is a CRD whose spec has these fields.
func widgetsWith(fields ...string) Manifest {
	properties := map[string]any{}
	for _, field := range fields {
		properties[field] = map[string]string{"type": "string"}
	}
	return CRD("Widget").With(`spec: {versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: %s}}}}}]}`, must(json.Marshal(properties)))
}

func hasWidgetField(e *Env, field string) bool {
	return e.Field("crd/widgets.$GROUP", ".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties."+field+".type") != ""
}

func deployWithCRD(e *Env, crd Manifest, flags ...string) Result {
	chart := e.Chart(ConfigMap("a"))
	e.File("chart/crds/widget.yaml", crd)
	return e.Run(chartArgs(e, chart, flags...)...)
}

func TestAnothersCRDLosesNoField(t *testing.T) {
	e := NewSSA(t)
	e.Create("helm", widgetsWith("a", "b"))
	assert.Contains(t, e.DeployFails(widgetsWith("a"), "--adopt").Stderr, "would lose v1 .spec.b")
	for range 2 {
		assert.Contains(t, deployWithCRD(e, widgetsWith("a"), "--adopt").Stdout, "is left alone, since the chart's copy lacks v1 .spec.b")
		require.True(t, hasWidgetField(e, "b"))
	}

	deployWithCRD(e, widgetsWith("a", "b", "c"))
	require.True(t, hasWidgetField(e, "c"))
	assert.Contains(t, deployWithCRD(e, widgetsWith("a", "c")).Stdout, "lacks v1 .spec.b")
	require.True(t, hasWidgetField(e, "b"), "taking it over has not made its fields ours")

	deployWithCRD(e, widgetsWith("a", "c"), "--dangerous-allow-data-loss")
	assert.False(t, hasWidgetField(e, "b"))
}

func TestOurOwnCRDFollowsTheChartUntilAnotherToolUpgradesIt(t *testing.T) {
	e := NewSSA(t)
	deployWithCRD(e, widgetsWith("a", "b"))
	deployWithCRD(e, widgetsWith("a", "c"))
	require.False(t, hasWidgetField(e, "b"))

	assert.NotRegexp(t, `\d (delete|orphan)`, e.Run("rollback", "-a", e.App, "-y").Stdout)
	require.True(t, hasWidgetField(e, "c"))
	e.Run("diff", "-a", e.App, "--exit-code")

	e.Apply("kubectl", widgetsWith("a", "c", "d"))
	deployWithCRD(e, widgetsWith("a", "c"), "--ssa-force")
	assert.True(t, hasWidgetField(e, "d"))
}

func TestTotalsCountOnlyWhatIsDeleted(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("a") + ConfigMap("kept").Annotate("helm.sh/resource-policy", "keep") + ConfigMap("pruned"))
	for _, format := range []string{"text", "markdown"} {
		args := []string{"diff", "-a", e.App, "-f", e.input(ConfigMap("a"))}
		if format != "text" {
			args = append(args, "-o", format)
		}
		assert.Contains(t, e.Run(args...).Stdout, "Total: 1 delete, 1 orphan, 1 unchanged")
	}
	var plan struct{ Summary struct{ Delete, Orphan int } }
	require.NoError(t, json.Unmarshal([]byte(e.Deploy(ConfigMap("a"), "--max-deletes", "1", "-o", "json").Stdout), &plan))
	assert.Equal(t, []int{1, 1}, []int{plan.Summary.Delete, plan.Summary.Orphan})
	assert.Equal(t, "1 delete, 1 orphan", listRevisions(e)[1].Description)
	assert.Contains(t, e.Delete("--orphan").Stdout, "Total: 1 orphan; nothing is deleted")
}

// The chart renders differently for each revision, and its hook makes each run write.
func TestRollbackAfterAnUpgradeKilledAtEachWrite(t *testing.T) {
	prepare := func(e *Env) []string {
		chart := e.Chart(ConfigMap("a", "v", "{{ .Values.v }}", "revision", "{{ .Release.Revision }}") + ConfigMap("hook").helmHook("pre-upgrade", "", ""))
		e.Run(chartArgs(e, chart, "--set", "v=before")...)
		return chartArgs(e, chart, "--set", "v=after")
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := NewSSA(t)
		upgrade := prepare(e)
		killAt(e, n, upgrade)
		e.Run(upgrade...)
		require.Equal(t, "after", e.Field("configmap/a", ".data.v"))
		require.Empty(t, lockHolder(e))
		e.Run("rollback", "-a", e.App, "-y")
		require.Equal(t, "before", e.Field("configmap/a", ".data.v"))
	})
}

func TestImportKilledBetweenTwoOfHelmsRecords(t *testing.T) {
	e := NewSSA(t).Plain()
	record := func(n int, status string) Manifest {
		return helmRecord(t, e, e.App, n, status, ConfigMap("a", "v", fmt.Sprint(n)))
	}
	// By name, v10 sorts before v8.
	e.Create("helm", record(8, "superseded")+record(9, "superseded")+record(10, "deployed")+madeByHelm(ConfigMap("a", "v", "10"), e.App))
	args := []string{"import", "-a", e.App, "-y", "--remove-helm-record"}
	e.Run("import", "-a", e.App, "-y")
	isCurrent := func() {
		t.Helper()
		require.Equal(t, []string{"8 succeeded", "9 succeeded", "10 succeeded"}, revisionsOf(e))
		e.Run("diff", "-a", e.App, "--exit-code")
		requireNoWrite(t, e, e.DeployArgs(ConfigMap("a", "v", "10"))...)
	}
	killAt(e, 1, args)
	require.Len(t, e.Names("secret", "owner"), 2)
	require.True(t, e.Exists("secret/sh.helm.release.v1.$APP.v10"))
	e.Run(args...)
	require.Empty(t, e.Names("secret", "owner"))
	isCurrent()

	// Somebody has deleted the newer records by hand.
	e.Create("helm", record(8, "superseded"))
	assert.Contains(t, e.Run(args...).Stdout, "is an app already")
	isCurrent()
}

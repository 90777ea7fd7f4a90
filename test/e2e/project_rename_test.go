package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

// writeHookedChart writes a chart with a password in the Secret NAME-auth, and a ConfigMap that each kind of hook leaves.
func writeHookedChart(e *Env, name string) {
	chart := Manifest(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: "%s-auth"}, stringData: {password: "{{ randAlphaNum 16 }}"}}`+"\n", name))
	for _, hook := range []string{"pre-install", "pre-upgrade", "pre-delete"} {
		chart += ConfigMap(name+"-"+hook).Annotate("helm.sh/hook", hook)
	}
	e.Chart(chart)
}

// requireOnlyStateWritten fails if action writes an object of writeHookedChart.
func requireOnlyStateWritten(e *Env, action func()) {
	for _, write := range e.Record(action).Writes() {
		require.False(e.t, strings.HasSuffix(write.Name, "-auth") || strings.Contains(write.Name, "-pre-"), "%v", write)
	}
}

func TestAnAppIsRenamedInTheFile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		objects, renamed, state string
		flags                   []string
	}{
		"fixed names":         {"db", "pg, chart: chart, set: {unused: 1}", "pg -n $NS", nil},
		"the release's names": {"{{ .Release.Name }}", "pg, chart: chart", "pg -n $NS", nil},
		"narrowed":            {"{{ .Release.Name }}", "pg, chart: chart", "pg -n $NS", []string{"-a", "pg"}},
		"another namespace":   {"{{ .Release.Name }}", "db, chart: chart, appNamespace: state-$ID, createNamespace: true", "db -n state-$ID", nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := withMainContext(NewSSA(t))
			writeHookedChart(e, c.objects)
			writeProject(e, "db, chart: chart")
			e.Run(deployProject...)
			password := e.Field("secret/db-auth", ".data.password")

			writeProject(e, c.renamed)
			diff := e.Try("diff", "-e", "test", "--exit-code")
			require.Equal(t, 2, diff.Code, diff.Stderr)
			require.Contains(t, diff.Stdout, e.Expand("renamed from $NS/db"))
			require.Contains(t, e.Run("render", "-e", "test").Stdout, "name: db-auth")
			requireOnlyStateWritten(e, func() { e.Run(deployProjectWith(c.flags...)...) })
			require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
			require.False(t, e.Exists("configmap/db"))
			require.Equal(t, password, e.Field("secret/db-auth", ".data.password"))
			require.Contains(t, e.Run(strings.Fields("history --context main -a "+c.state)...).Stdout, "2 create")
		})
	}
}

func TestARenameIsSavedWithAChange(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	e.File("old.yaml", ConfigMap("one", "key", "1"))
	e.File("new.yaml", ConfigMap("one", "key", "2"))
	writeProject(e, "old")
	e.Run(deployProject...)
	writeProject(e, "new")
	require.Contains(t, e.Run("diff", "-e", "test", "--out", "plan").Stdout, "renaming to new")
	e.Run("deploy", "--plan", "plan", "-y")
	require.Equal(t, []string{"new"}, e.Names("configmap", "kapp.k14s.io/is-app"))
	e.Run("rollback", "-e", "test", "-a", "new", "-y")
	require.Equal(t, "1", e.Field("configmap/one", ".data.key"))
}

func TestARenameThatMayBeAnotherAppIsRefused(t *testing.T) {
	e := withMainContext(NewSSA(t))
	writeHookedChart(e, "{{ .Release.Name }}")
	e.File("stays.yaml", ConfigMap("stays1"))
	writeProject(e, "stays", "db, chart: chart")
	e.Run(deployProject...)
	password := e.Field("secret/db-auth", ".data.password")

	writeProject(e, "stays", "pg, chart: chart", "twin, chart: chart")
	requireRefusal(e, deployProject, "unclear whether an app was renamed", "'db'")
	writeProject(e, "stays", "pg, chart: chart, set: {tenant: b}")
	requireRefusal(e, deployProject, "unclear whether an app was renamed", "deployer rename")

	e.Run("rename", "--context", "main", "-n", "$NS", "-a", "db", "--new-name", "pg", "-y")
	e.Run(deployProject...)
	require.Equal(t, password, e.Field("secret/db-auth", ".data.password"))
	require.False(t, e.Exists("secret/pg-auth"))
}

func TestAKilledRenameInTheFileIsFinished(t *testing.T) {
	e := NewSSA(t)
	writeHookedChart(e, "{{ .Release.Name }}")
	// The proxy that kills has a context of the same name.
	cluster := "{context: " + must(clientcmd.LoadFromFile(e.Cluster.Kubeconfig)).CurrentContext + "}"
	writeProjectOn(e, cluster, "app0, chart: chart")
	e.Run(deployProject...)
	password := e.Field("secret/app0-auth", ".data.password")
	for n, killed := 1, true; killed; n++ {
		name := fmt.Sprint("app", n)
		writeProjectOn(e, cluster, name+", chart: chart")
		requireOnlyStateWritten(e, func() {
			killed = e.KillAfterWrite(n, deployProject...)
			for _, record := range e.Names("configmap", "kapp.k14s.io/is-app") {
				setLock(e.WithApp(record), "dead", time.Now().Add(-time.Hour))
			}
			e.Run(deployProject...)
		})
		require.Equal(t, []string{name}, e.Names("configmap", "kapp.k14s.io/is-app"), "killed after %d writes", n)
		require.Empty(t, e.Names("secret", fmt.Sprint("deployer/app=app", n-1)), "killed after %d writes", n)
	}
	require.Equal(t, password, e.Field("secret/app0-auth", ".data.password"))
}

func TestAnAppWhoseWorkloadMovesOnRunsNoDeleteHook(t *testing.T) {
	e := NewSSA(t)
	deploy := []string{"app-group", "deploy", "-g", "shop", "-y", "-d"}
	app := Deployment("web", "nginx") + ConfigMap("cleanup").Annotate("helm.sh/hook", "pre-delete")
	e.File("before/a/app.yml", app+ConfigMap("dropped"))
	e.File("after/b/app.yml", app)
	e.Run(append(deploy, "before")...)
	uid := e.UID("deployment/web")
	e.Run(append(deploy, "after")...)
	require.Equal(t, uid, e.UID("deployment/web"))
	require.False(t, e.Exists("configmap/cleanup"))
}

func TestAGroupFollowsARenameAndRefusesAnotherFolder(t *testing.T) {
	e := NewSSA(t)
	deploy := []string{"app-group", "deploy", "-g", "shop", "-y", "-d"}
	e.File("before/a/app.yml", ConfigMap("one"))
	e.File("after/b/app.yml", ConfigMap("one"))
	e.File("other/c/app.yml", ConfigMap("two"))
	e.Run(append(deploy, "before")...)
	require.Empty(t, e.Record(func() { e.Run(append(deploy, "after")...) }).Writes().Named("one"))
	require.Equal(t, []string{"shop-b"}, e.Names("configmap", "kapp.k14s.io/is-app"))
	requireRefusal(e, append(deploy, "other"), "none of the group's apps: shop-b")
}

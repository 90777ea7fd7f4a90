package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
)

func TestAContextWithoutAClusterIDKeepsItsApps(t *testing.T) {
	e := NewPlain(t)
	limited := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"})
	e = withContexts(e, map[string]*testcluster.Cluster{"main": e.Cluster, "limited": limited.Cluster})
	e.File("a.yaml", ConfigMap("a1"))
	writeProjectOn(e, "{context: main, vars: {ns: other-$ID}}, {context: limited, vars: {ns: $NS}}", `a, namespace: "${ns}"`)
	e.Run("deploy", "--context", "main", "-n", "$NS", "-a", "namespace", "-f", e.File("namespace.yaml", Namespace("other-$ID")), "-y")
	e.Run(deployProject...)
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
	e.Run("diff", "-e", "test", "--exit-code")

	// Both contexts find an app that has really left.
	e.File("b.yaml", ConfigMap("b1"))
	writeProjectOn(e, "{context: main, vars: {ns: other-$ID}}, {context: limited, vars: {ns: $NS}}", `b, namespace: "${ns}"`)
	e.Run(deployProjectWith("--dangerous-allow-empty-list-of-resources")...)
	require.False(t, e.Exists("configmap/a1") || e.Exists("other-$ID/configmap/a1"))
}

func TestANarrowedRunPrunesWhileAnAppHasLeft(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "a", "b", "old")
	for _, name := range []string{"a", "b", "old"} {
		e.File(name+".yaml", ConfigMap(name+"1")+ConfigMap(name+"2"))
	}
	e.Run(deployProject...)
	writeProject(e, "a", "b")
	e.File("a.yaml", ConfigMap("a1"))
	e.Run(deployProjectWith("-a", "a")...)
	require.Equal(t, []string{"a1", "b1", "b2", "old1", "old2"}, e.Names("configmap", "kapp.k14s.io/app"))
}

func TestDeletingANamespaceThatAnotherAppOfTheProjectUsesNeedsConsent(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "home", "b, needs: [home]")
	e.File("home.yaml", Namespace("home-$ID"))
	e.File("b.yaml", ConfigMap("b1").In("home-$ID"))
	e.Run(deployProject...)
	requireRefusal(e, []string{"delete", "-e", "test", "-a", "home", "-y"}, "namespace/home-$ID", "--dangerous-allow-data-loss")
}

func TestInitKeepsIntegersNamespacesAndFilesBesideAChart(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-values"}, data: {all: "{{ .Values }}"}}`)
	e.File("chart/crds/widget.yaml", CRD("Widget"))
	deploy := func(flags ...string) { e.Run(append([]string{"deploy", "--context", "main", "-y"}, flags...)...) }
	deploy("-a", "web", "-n", "web-$ID", "--app-namespace", "$NS", "--create-namespace", "--chart", "./chart",
		"--values", e.File("floats.yaml", "float: 20261230"), "--set", `num=20261229,a\.b.list[0].n=30261229,text=x`)
	deploy("-a", "plain", "-n", "web-$ID", "--app-namespace", "$NS", "-f", e.File("plain.yaml", ConfigMap("plain1")))
	deploy("-a", "mixed", "-n", "$NS", "--chart", "./chart", "--skip-crds", "-f", e.File("extra.yaml", ConfigMap("extra")))
	e.Helm("install", "db", "chart", "--kube-context", "main", "-n", "$NS", "--skip-crds", "--set", "fromHelm=40261229")

	e.Run("init", "--context", "main", "-n", "$NS", "-e", "test")
	file := string(must(os.ReadFile(filepath.Join(e.Dir, "deployer.yaml"))))
	require.Contains(t, file, "set:\n      fromHelm: 40261229")
	require.Contains(t, file, "TODO: the chart did not make 1 of its objects, such as configmap/extra")
	requireRefusal(e, deployProjectWith("-a", "mixed"), "apps/mixed does not exist")
	e.File("apps/plain/all.yaml", ConfigMap("plain1"))
	e.Run("diff", "-e", "test", "-a", "web,plain", "--exit-code")
	require.Contains(t, e.Run("render", "-e", "test", "-a", "web", "--offline").Stdout, "num:20261229")
}

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/testcluster"
)

func TestEveryCommandChecksTheClusterAndTheAppsEnvironment(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.File("a.yaml", ConfigMap("a1"))
	writeProject(e, "a")
	e.Run("deploy", "-e", "other", "-y")
	refused := func(says string) {
		require.Empty(t, e.Record(func() {
			for command := range strings.SplitSeq("deploy,diff,delete,render,status,list,rollback,restart,test,import,history,inspect,logs,label,rename --new-name b", ",") {
				require.Contains(t, e.Fail(slices.Concat(strings.Fields(command), []string{"-e", "test", "-a", "a", "-y"})...).Output(), says, command)
			}
		}).Writes())
	}
	refused("belongs to the environment other")
	writeProjectOn(e, "{context: main, id: 1234}", "a")
	refused("leads to another cluster")
}

func TestImportUsesTheClusterAndNamespaceOfTheEnvironment(t *testing.T) {
	e := NewSSA(t)
	e.Helm("install", "db", e.Chart(ConfigMap("db1")), "-n", "$NS")
	e = withContexts(e, map[string]*testcluster.Cluster{"main": e.Cluster})
	writeProject(e, "db, chart: chart")
	requireRefusal(e, []string{"import", "-e", "test", "--all", "-A", "--remove-helm-record", "-y"}, "cannot be used with a project")
	e.Run("import", "-e", "test", "-a", "db", "--remove-helm-record", "-y")
	require.Empty(t, e.Names("secret", "owner=helm"))
	e.Run(deployProject...)
}

func TestAVariableThatIsFalseTurnsAnObjectOff(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.Chart(ConfigMap("always") + "{{ if .Values.ingress.enabled }}\n" + ConfigMap("public") + "{{ end }}\n")
	writeProjectOn(e, "{context: main, vars: {public: false}}", `web, chart: chart, set: {ingress.enabled: "${public}"}`)
	e.Run(deployProject...)
	require.Equal(t, []string{"always"}, e.Names("configmap", "kapp.k14s.io/app"))
}

func TestASecondFileWithTheSameNameIsRefused(t *testing.T) {
	e := withMainContext(NewSSA(t))
	for _, name := range []string{"a", "b", "c"} {
		e.File(name+".yaml", ConfigMap(name+"1"))
	}
	writeProject(e, "a", "b")
	e.Run(deployProject...)

	writeProject(e, "c")
	for _, args := range [][]string{deployProject, deployProjectWith("-a", "c"), {"delete", "-e", "test", "-y"}} {
		requireRefusal(e, args, "none of the apps", "$NS/a, $NS/b", "a name of its own")
	}
	writeProject(e, "a, namespace: copy-$ID, createNamespace: true", "b, namespace: copy-$ID, createNamespace: true")
	requireRefusal(e, deployProject, "none of the apps")

	writeProject(e, "c")
	e.Run(deployProjectWith("--dangerous-allow-empty-list-of-resources")...)
	require.Equal(t, []string{"c1"}, e.Names("configmap", "kapp.k14s.io/app"))

	// A project's only app may move.
	writeProject(e, "c, namespace: copy-$ID, createNamespace: true")
	e.Run(deployProject...)
	require.True(t, e.Exists("copy-$ID/configmap/c1"))
}

func TestAProjectsDiffNamesAnEdit(t *testing.T) {
	e := withMainContext(NewSSA(t).Plain())
	e.File("web.yaml", Deployment("web", "nginx").With("spec: {replicas: 0}"))
	writeProject(e, "web")
	e.Run(deployProject...)
	e.Kubectl("--context", "main", "-n", "$NS", "set", "env", "deployment/web", "DEBUG=1")

	diff := e.Try("diff", "-e", "test", "--exit-code", "--out", "plan")
	require.Equal(t, 2, diff.Code, diff.Stderr)
	require.Regexp(t, `deployment/web.* edited by kubectl-set at .*env\[name="DEBUG"\].*--revert-edits`, diff.Stdout)
	require.Contains(t, e.Run("diff", "-e", "test", "-o", "json").Stdout, "edited by kubectl-set")
	require.Empty(t, e.Record(func() { e.Run("deploy", "--plan", "plan", "-y") }).Writes(), "the plan is that of a deploy")

	e.Run(deployProjectWith("--revert-edits")...)
	e.Run("diff", "-e", "test", "--exit-code")
}

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// The apps of a project read their state and objects with shared lists. These tests check that each still sees all that is its own.

// changes returns "APP OP NAME" for each change.
func (d projectDocument) changes() (changes []string) {
	for _, app := range d.Apps {
		for _, change := range app.Changes {
			changes = append(changes, app.App+" "+change.Op+" "+change.Name)
		}
	}
	return changes
}

func TestAnUnchangedProjectsRequestsDoNotGrowWithItsApps(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(`{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Release.Name }}"}, stringData: {password: "{{ randAlphaNum 16 }}"}}`)
	requests := func(count int) int {
		var apps []string
		for i := range count {
			apps = append(apps, fmt.Sprintf("app%d, chart: chart, createNamespace: true", i))
		}
		writeProject(e, apps...)
		e.Run(deployProject...)
		unchanged := e.Record(func() { e.Run(deployProject...) })
		require.Empty(t, unchanged.Writes())
		// Before Kubernetes 1.30, discovery takes a request for each API group, and other tests add groups.
		return len(unchanged) - len(unchanged.To(""))
	}
	require.Equal(t, requests(2), requests(6))
}

func TestAFirstDeploySendsNothingToANamespaceBeforeItExists(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(passwordTemplate)
	writeProject(e, "a, chart: chart, createNamespace: true, namespace: a-$ID", "b, chart: chart, createNamespace: true, namespace: b-$ID")
	requests := e.Record(func() { e.Run(deployProject...) })
	var missed []string
	for _, r := range requests {
		if r.Status == http.StatusNotFound {
			missed = append(missed, r.Resource+"/"+r.Name)
		}
	}
	require.ElementsMatch(t, []string{"namespaces/a-" + e.ID, "namespaces/b-" + e.ID}, missed)
	require.Len(t, requests.To("selfsubjectreviews"), 1)
	require.Equal(t, "succeeded", lastRun(e).Result)
}

func TestSharedReadsMissNoChange(t *testing.T) {
	e := withMainContext(New(t))
	e.Create("test", Namespace("other-$ID"))
	for _, name := range []string{"edited", "deleted", "stray", "forgetful", "twin", "same"} {
		e.File(name+".yaml", ConfigMap(name+"-1", "a", "1"))
	}
	// Its record has the suffixed name.
	e.File("suffixed.yaml", ConfigMap("suffixed", "a", "1"))
	writeProject(e, "edited", "deleted", "stray", "forgetful", "suffixed", "twin", "twin, namespace: other-$ID", "same")
	e.Run(deployProject...)
	diff := func(e *Env, flags ...string) []string {
		return projectJSON(e, e.Run(append([]string{"diff", "-e", "test", "-o", "json"}, flags...)...)).changes()
	}
	require.Empty(t, diff(e))

	for _, ref := range []string{"configmap/edited-1", "configmap/forgetful-1", "configmap/suffixed", "other-$ID/configmap/twin-1"} {
		e.Patch("test", ref, `{"data": {"a": null}}`)
	}
	e.Remove("configmap/deleted-1")
	e.Remove("secret/deployer.forgetful.digests")
	e.Create("test", ConfigMap("stray-2").Label("kapp.k14s.io/app", e.Get("configmap/stray-1").GetLabels()["kapp.k14s.io/app"]).
		Annotate("kapp.k14s.io/identity", e.Expand("v1;$NS//ConfigMap/stray-2;v1")))
	want := []string{
		"edited update edited-1", "deleted create deleted-1", "stray delete stray-2", "forgetful update forgetful-1",
		"suffixed update suffixed", "twin update twin-1",
	}
	require.Equal(t, want, diff(e))
	require.Equal(t, want, diff(e, "--dry-run-all"))

	failShared := func(code int) *Env {
		return withMainContext(e.Proxy(func(c *Call) {
			if strings.Contains(c.URL.Query().Get("labelSelector"), "kapp.k14s.io/app in") {
				c.Answer(code, "Retry-After", "3600")
			}
		}))
	}
	require.Equal(t, want, diff(failShared(http.StatusRequestURITooLong)), "each app lists for itself")
	require.Contains(t, failShared(http.StatusInternalServerError).Fail(deployProject...).Stderr, "cannot list the app's objects")
}

func TestSharedReadsDoNotHideAnotherDeploy(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "a", "b")
	e.File("a.yaml", ConfigMap("a1", "version", "1"))
	e.File("b.yaml", ConfigMap("b1"))
	e.Run(deployProject...)

	e.File("a.yaml", ConfigMap("a1", "version", "2"))
	other := e.File("other.yaml", ConfigMap("a1", "version", "1")+ConfigMap("a2"))
	var once sync.Once
	overtaken := withMainContext(e.Proxy(func(c *Call) {
		if c.IsDryRun() {
			once.Do(func() { e.Try("deploy", "--context", "main", "-n", "$NS", "-a", "a", "-f", other, "-y") })
		}
	}))
	require.Contains(t, overtaken.Fail(deployProject...).Stderr, "a2")
	require.Equal(t, "1", e.Field("configmap/a1", ".data.version"))
	require.True(t, e.Exists("configmap/a2"), "nobody has approved its prune")
}

func TestAProjectNeedsNoPermissionOutsideItsNamespace(t *testing.T) {
	e := withMainContext(NewPlain(t).Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"}))
	writeProject(e, "a", "b", "old")
	for _, name := range []string{"a", "b", "old"} {
		e.File(name+".yaml", ConfigMap(name+"1")+ConfigMap(name+"2"))
	}
	e.Run(deployProject...)
	writeProject(e, "a", "b")
	e.File("b.yaml", ConfigMap("b1"))
	e.Run(deployProject...)
	require.Equal(t, []string{"a1", "a2", "b1"}, e.Names("configmap", "kapp.k14s.io/app"))
}

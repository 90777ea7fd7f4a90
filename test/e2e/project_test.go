package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/testcluster"
)

func TestAProjectsFirstRunUsesWhatItsNeedsBring(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "shop, namespace: shop-$ID, needs: [middle]", "middle, needs: [base]", "base")
	e.File("base.yaml", Namespace("shop-$ID")+CRD("Widget"))
	e.File("middle.yaml", ConfigMap("middle"))
	e.File("shop.yaml", Custom("Widget", "a")+ConfigMap("shop"))

	var diff Result
	require.Empty(t, e.Record(func() { diff = e.Try("diff", "-e", "test", "--exit-code", "-o", "json") }).Writes())
	require.Equal(t, 2, diff.Code, diff.Stderr)
	shop := projectJSON(e, diff).Apps[0]
	require.Equal(t, "ssa", shop.Mode)
	require.Len(t, shop.Changes, 2)
	require.Equal(t, "unverified", shop.Changes[0].Accuracy)
	require.Contains(t, e.Run("diff", "-e", "test", "-o", "mermaid").Stdout, "  n1 --> n0\n  n2 --> n1\n")
	require.Equal(t, []string{"shop create a", "shop create shop", "base create " + e.Expand("shop-$ID"), "base create " + e.Expand("widgets.$GROUP")},
		projectJSON(e, e.Run("diff", "-e", "test", "-a", "shop", "--include-needs", "--skip-app", "middle", "-o", "json")).changes())
	require.Contains(t, e.Fail("status", "-e", "test").Stdout, "not deployed")

	require.Equal(t, 1, strings.Count(e.WithStdin("y\n").Run("deploy", "-e", "test").Stderr, "Continue?"))
	require.True(t, e.Exists("shop-$ID/widget.$GROUP/a"))
	var again Result
	require.Empty(t, e.Record(func() { again = e.Run("deploy", "-e", "test") }).Writes())
	require.Contains(t, again.Stdout, e.Expand("shop → main: namespace shop-$ID"))
	e.Run("status", "-e", "test")
	require.Contains(t, e.Run("history", "-e", "test", "-a", "shop").Stdout, "succeeded")

	deletes := e.Record(func() { e.Run("delete", "-e", "test", "-y") }).Verb("delete")
	var order []string
	for _, request := range deletes {
		if request.Resource == "widgets" || request.Resource == "customresourcedefinitions" {
			order = append(order, request.Resource)
		}
	}
	require.Equal(t, []string{"widgets", "customresourcedefinitions"}, order)
	require.Empty(t, e.Names("configmap"))
}

func TestOneMistakeInAProjectChangesNothing(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "a", "b", "c, needs: [a]")
	e.File("a.yaml", ConfigMap("a"))
	e.File("b.yaml", Object("v1", "ConfigMpa", "b"))
	e.File("c.yaml", Deployment("c", "nginx").With("spec: {replicas: -1}"))
	requireRefusal(e, deployProject, "app b on main", "b.yaml:", "ConfigMpa", "app c on main", "spec.replicas")

	e.File("b.yaml", ConfigMap("a"))
	e.File("c.yaml", ConfigMap("c"))
	requireRefusal(e, deployProject, "configmap/a", "'a' (a.yaml:", "'b' (b.yaml:")

	writeProjectOn(e, "{context: mian}", "a, neds: [b]", "d")
	requireRefusal(e, deployProjectWith("-a", "d,e"), `unknown kubeconfig context "mian"; did you mean "main"?`,
		`deployer.yaml:6: unknown key "neds"`, "deployer.yaml:7: d.yaml does not exist", `unknown app "e"`)
	writeProjectOn(e, "{context: main, id: 1234}", "a")
	requireRefusal(e, deployProject, "deployer.yaml:4: context main leads to another cluster")
	requireRefusal(e, []string{"restart", "-e", "test", "-a", "a", "-y"}, "leads to another cluster")
	requireRefusal(e, deployProjectWith("--skip-app", "aa"), `unknown app "aa"`)
	requireRefusal(e, []string{"delete", "-a", "a", "--skip-app", "a", "-y"}, "Expected an environment")
	requireRefusal(e, deployProjectWith("-n", "other"), "--namespace cannot be used with a project")
	requireRefusal(e, []string{"deploy", "-e", "", "-a", "a", "-y"}, "pass -e with one of other, test")
}

func TestWhatANeedGuardsIsCheckedWhenItsTurnComes(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.NeedKubernetes("1.30")
	writeProject(e, "gate", "shop, needs: [gate]")
	e.File("gate.yaml", Deployment("gate", "nginx").Pods(Unready)+
		Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "policy-$ID").With(`spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services]}]}
  validations: [{expression: "false", message: no services here}]`)+
		Object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "policy-$ID").With(`spec:
  {policyName: policy-$ID, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}`))
	e.File("shop.yaml", ConfigMap("config")+Service("web"))
	changes := projectJSON(e, e.Run("diff", "-e", "test", "-o", "json")).Apps[1].Changes
	require.Equal(t, []string{"", "unverified"}, []string{changes[0].Accuracy, changes[1].Accuracy})

	deploy := e.Start(deployProject...)
	services, _ := e.locate("service/")
	e.Eventually("the policy to be in force", func() bool {
		_, err := services.Create(t.Context(), must(Service("probe").Objects())[0], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil
	})
	e.SetPods("app=gate", Ready)
	result := deploy.Wait()
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "no services here")
	require.False(t, e.Exists("configmap/config"), "the app is checked before its first write")
}

func TestAFailureHoldsBackOnlyTheAppsThatNeedIt(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "db", "shop, needs: [db]", "other")
	e.File("db.yaml", Job("migrate", "db").Pods(Failed))
	e.File("shop.yaml", ConfigMap("shop-config"))
	e.File("other.yaml", ConfigMap("other-config"))
	failed := e.Fail(deployProjectWith("-o", "json")...)
	require.Equal(t, []string{"main/db failed", "main/shop held-back", "main/other succeeded"}, projectJSON(e, failed).states())
	require.Contains(t, failed.Stderr, "Held back:\n  shop on main (by db on main)")
	require.Contains(t, failed.Stderr, "run the same command again")
	require.False(t, e.Exists("configmap/shop-config"))

	e.File("db.yaml", ConfigMap("db-config"))
	require.Contains(t, e.Run(deployProject...).Stderr, "2 apps deployed, 1 app unchanged")
}

func TestAProjectsDeployIsFinishedAfterAKill(t *testing.T) {
	e := withMainContext(NewPlain(t))
	writeProject(e, "db", "shop, needs: [db]")
	e.File("db.yaml", Deployment("db", "db").Pods(Unready))
	e.File("shop.yaml", ConfigMap("shop-config"))
	deploy := e.Start(deployProject...)
	e.Eventually("the Deployment", func() bool { return e.Exists("deployment/db") })
	deploy.Kill()
	e.SetPods("app=db", Ready)
	e.Run(deployProject...)
	require.True(t, e.Exists("configmap/shop-config"))
}

func TestAnAppThatLeavesTheFileIsDeleted(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.File("a.yaml", ConfigMap("a1")+ConfigMap("a2"))
	e.File("old.yaml", ConfigMap("old1")+claimOf("1Gi"))
	e.File("foreign.yaml", ConfigMap("foreign1"))
	e.File("joins.yaml", ConfigMap("joins1")+Deployment("joins", "nginx"))
	e.Run("deploy", "--context", "main", "-n", "$NS", "-a", "joins", "-f", "joins.yaml", "-y")
	e.Run("deploy", "--context", "main", "-n", "$NS", "-a", "outsider", "-f", e.File("outsider.yaml", ConfigMap("outsider1")), "-y")
	writeProject(e, "foreign")
	e.Run("deploy", "-e", "other", "-y")
	requireRefusal(e, deployProject, "belongs to the environment other")
	requireRefusal(e, []string{"delete", "-e", "test", "-y"}, "belongs to the environment other")

	writeProject(e, "a", "old", "joins")
	writes := e.Record(func() { e.Run(deployProject...) }).Writes()
	require.Empty(t, writes.Named("joins1"))
	require.Empty(t, writes.To("deployments"))

	writeProject(e, "a", "joins")
	e.Run(deployProjectWith("-a", "a")...)
	e.Run(deployProjectWith("--skip-app", "a")...)
	require.True(t, e.Exists("configmap/old1"), "a narrowed run deletes no app")
	require.Regexp(t, `old +left`, e.Run("list", "-e", "test").Stdout)
	require.Contains(t, e.Fail("diff", "-e", "test").Stdout, "It has left the file, and is DELETED")
	requireRefusal(e, deployProject, "the data on the volume", "--dangerous-allow-data-loss")
	e.File("a.yaml", ConfigMap("a1"))
	requireRefusal(e, deployProjectWith("--dangerous-allow-data-loss", "--max-deletes", "2"), "3 objects, more than --max-deletes 2")
	e.Run(deployProjectWith("--dangerous-allow-data-loss", "--max-deletes", "3")...)
	for name, stays := range map[string]bool{"old": false, "old1": false, "a2": false, "a1": true, "foreign1": true, "outsider1": true} {
		assert.Equal(t, stays, e.Exists("configmap/"+name), name)
	}

	writeProject(e)
	requireRefusal(e, deployProject, "--dangerous-allow-empty-list-of-resources")
}

func TestAnObjectMovesBetweenTheAppsOfAProject(t *testing.T) {
	e := withMainContext(New(t))
	writeProject(e, "a", "b, needs: [a]")
	e.File("a.yaml", ConfigMap("a1")+ConfigMap("later")+ConfigMap("narrowed")+Namespace("home-$ID"))
	e.File("b.yaml", ConfigMap("b1").In("home-$ID")+ConfigMap("earlier"))
	e.Run(deployProject...)
	uids := func() []string {
		return []string{e.UID("configmap/later"), e.UID("configmap/earlier"), e.UID("configmap/narrowed"), e.UID("configmap/a1"), e.UID("namespace/home-$ID")}
	}
	before := uids()

	e.File("a.yaml", ConfigMap("a1")+ConfigMap("earlier")+ConfigMap("narrowed")+Namespace("home-$ID"))
	requireRefusal(e, deployProjectWith("-a", "a"), "configmap/earlier", "'a' (a.yaml:", "'b' (b.yaml:")
	e.File("b.yaml", ConfigMap("b1").In("home-$ID")+ConfigMap("later"))
	e.Run(deployProjectWith("--max-deletes", "0")...)

	e.File("a.yaml", ConfigMap("a1")+ConfigMap("earlier")+Namespace("home-$ID"))
	e.File("b.yaml", ConfigMap("b1").In("home-$ID")+ConfigMap("later")+ConfigMap("narrowed"))
	e.Run(deployProjectWith("-a", "a")...)

	// The app a is renamed, but without the Namespace that b lives in.
	writeProject(e, "renamed", "b")
	e.File("renamed.yaml", ConfigMap("a1")+ConfigMap("earlier"))
	requireRefusal(e, deployProjectWith("--dangerous-allow-data-loss"), "namespace/home-$ID", "app 'b' has configmap/b1")
	e.File("renamed.yaml", ConfigMap("a1")+ConfigMap("earlier")+Namespace("home-$ID"))
	e.Run(deployProject...)
	require.Equal(t, before, uids())
	require.False(t, e.Exists("configmap/a"))
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
}

func TestAGroupsAppsHandOverObjectsAndShareOneLimit(t *testing.T) {
	e := New(t)
	deploy := []string{"app-group", "deploy", "-g", "shop", "-d", "apps", "-y"}
	e.File("apps/a/app.yml", ConfigMap("a1")+ConfigMap("a2")+ConfigMap("moves"))
	e.File("apps/b/app.yml", ConfigMap("b1")+ConfigMap("b2"))
	e.Run(deploy...)
	uid := e.UID("configmap/moves")

	e.File("apps/a/app.yml", ConfigMap("a1"))
	e.File("apps/b/app.yml", ConfigMap("b1")+ConfigMap("moves"))
	requireRefusal(e, append(deploy, "--max-deletes", "1"), "2 objects, more than --max-deletes 1")
	e.Run(append(deploy, "--max-deletes", "2")...)
	require.Equal(t, uid, e.UID("configmap/moves"))
	require.False(t, e.Exists("configmap/b2"))
}

func TestAProjectsPlanIsSavedAndApplied(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.File("old.yaml", ConfigMap("old1")+ConfigMap("moves"))
	writeProject(e, "old")
	e.Run(deployProject...)
	uid := e.UID("configmap/moves")

	writeProject(e, "base", "shop, needs: [base]")
	e.File("base.yaml", CRD("Widget"))
	e.File("shop.yaml", Custom("Widget", "a")+Secret("key", "password", "hunter2hunter2")+ConfigMap("moves"))
	key := must(age.GenerateX25519Identity())
	page := e.Run("diff", "-e", "test", "-o", "markdown", "--out", "plan", "--encrypt-to", key.Recipient().String()).Stdout
	require.Contains(t, page, "deleting old")
	require.NotContains(t, page+string(must(os.ReadFile(filepath.Join(e.Dir, "plan")))), "hunter2")
	require.NoError(t, errors.Join(os.Remove(filepath.Join(e.Dir, "deployer.yaml")), os.Remove(filepath.Join(e.Dir, "shop.yaml"))))

	apply := []string{"deploy", "--plan", "plan", "--identity", e.File("key", Manifest(key.String())), "-y"}
	requireRefusal(e, append(apply, "-e", "other"), "made with -e test")
	extra := e.Get("configmap/old1")
	e.Create("test", ConfigMap("old2").Label("kapp.k14s.io/app", extra.GetLabels()["kapp.k14s.io/app"]).
		Annotate("kapp.k14s.io/identity", e.Expand("v1;$NS//ConfigMap/old2;v1")))
	requireRefusal(e, apply, "app old on main", "The plan is stale")
	e.Remove("configmap/old2")
	e.Run(apply...)
	require.True(t, e.Exists("widget.$GROUP/a"))
	require.False(t, e.Exists("configmap/old1"))
	require.Equal(t, uid, e.UID("configmap/moves"))
	requireRefusal(e, apply, "The plan is stale")
}

func TestAProjectRendersChartsOverlaysAndPatches(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: chart}, data: {
  host: {{ .Values.web.host | quote }}, port: "{{ .Values.web.port }}", widgets: "{{ .Capabilities.APIVersions.Has "$GROUP/v1" }}"}}`)
	e.File("values/test.yaml", "web: {port: 80, host: unset}")
	e.File("overlay/kustomization.yaml", "resources: [crd.yaml]")
	e.File("overlay/crd.yaml", CRD("Widget"))
	e.File("plain.yaml", ConfigMap("plain1", "kept", "${domain}"))
	const patches = `patches: [{target: {kind: ConfigMap}, patch: '[{op: add, path: /data/patched, value: "${domain}"}]'}]`
	writeProjectOn(e, `{context: main, vars: {domain: "a,b=c"}}`, "crds, kustomize: overlay", "plain, "+patches,
		`web, needs: [crds], namespace: web-$ID, createNamespace: true, chart: chart, values: ["values/${environment}.yaml"], set: {web: {host: "${domain}"}}, `+patches)
	require.Contains(t, e.Run("render", "-e", "test", "-a", "web", "--offline").Stdout, "host: a,b=c")
	require.Contains(t, e.Run("render", "-e", "test").Stdout, `widgets: "true"`)
	e.Run(deployProject...)
	require.Equal(t, map[string]any{"host": "a,b=c", "port": "80", "widgets": "true", "patched": "a,b=c"}, e.Get("web-$ID/configmap/chart").Object["data"])
	require.Equal(t, map[string]any{"kept": "${domain}", "patched": "a,b=c"}, e.Get("configmap/plain1").Object["data"])
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
	require.Contains(t, e.Run("__complete", "diff", "-e", "test", "-a", "").Stdout, "crds\nplain\nweb\n")
}

func TestWavesOnTwoControlPlanes(t *testing.T) {
	canary := NewPlain(t)
	europe := secondControlPlane(canary)
	closed := canary.Proxy(func(c *Call) { c.Drop() })
	e := withContexts(canary, map[string]*testcluster.Cluster{"main": canary.Cluster, "europe": europe.Cluster, "down": closed.Cluster})
	const clusters = "{context: europe, wave: 2}, {context: main, wave: 1}"
	apps := func() []string {
		return []string{`shop, createNamespace: true, patches: [{target: {name: region}, patch: '[{op: add, path: /data, value: {name: "${context}"}}]'}]`}
	}
	e.File("shop.yaml", ConfigMap("everywhere")+ConfigMap("region"))

	writeProjectOn(e, clusters+", {context: down, wave: 3}", apps()...)
	requireRefusal(e, deployProjectWith("--request-timeout", "1s"), "context down: cannot reach", "--context main,europe")
	plan := e.Run(deployProjectWith("--context", "main,europe")...).Stdout
	require.Equal(t, 1, strings.Count(plan, "configmap/everywhere"), plan)
	require.Contains(t, plan, e.Expand("on europe: namespace $NS is created first"))
	require.Equal(t, "europe", europe.Field("configmap/region", ".data.name"))
	require.Equal(t, "main", canary.Field("configmap/region", ".data.name"))

	writeProjectOn(e, clusters, apps()...)
	e.File("shop.yaml", ConfigMap("everywhere", "version", "2")+ConfigMap("region")+Job("check", "check").Pods(Failed))
	var failed Result
	require.Empty(t, europe.Record(func() { failed = e.Fail(deployProjectWith("-o", "json")...) }).Writes())
	require.Equal(t, []string{"main/shop failed", "europe/shop held-back"}, projectJSON(e, failed).states())
	require.Contains(t, failed.Stderr, "--context main")
	require.Contains(t, e.Fail("rollback", "-e", "test", "-a", "shop", "-y").Stderr, "choose one with --context")
	e.Run("rollback", "-e", "test", "-a", "shop", "--context", "main", "-y")

	e.Run("delete", "-e", "test", "-y")
	require.False(t, europe.Exists("configmap/region") || canary.Exists("configmap/region"))
}

func TestInitWritesAProjectFromAClustersReleasesAndApps(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart(`{apiVersion: v1, kind: Secret, metadata: {name: "{{ .Release.Name }}"}, stringData: {url: "db://me:{{ .Values.auth.password }}@db"}}`)
	e.Helm("install", "db", "chart", "--kube-context", "main", "-n", "$NS", "--set", "auth.password=hunter2hunter2,replicas=3")
	e.Run("deploy", "--context", "main", "-n", "$NS", "-a", "web", "--chart", "./chart", "--set", "auth.password=swordfish-swordfish,size=big", "-y")
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(e.Dir, name)))) }

	initialise := []string{"init", "--context", "main", "-n", "$NS", "-e", "test"}
	require.Empty(t, e.Record(func() { e.Run(initialise...) }).Writes())
	file := read("deployer.yaml")
	require.Contains(t, file, "TODO: Helm does not record where the chart")
	require.Contains(t, file, "TODO: left out as secret: auth.password; put them into values/web.enc.yaml")
	require.Contains(t, read("values/db.yaml"), "replicas: 3")
	require.NotRegexp(t, "hunter2|swordfish", file+read("values/db.yaml")+read("values/web.yaml"))
	requireRefusal(e, initialise, "init overwrites nothing")
	requireRefusal(e, deployProjectWith("-a", "web"), "values/web.enc.yaml does not exist")

	e.File("values/web.enc.yaml", "auth: {password: swordfish-swordfish}")
	e.Run("diff", "-e", "test", "-a", "web", "--exit-code")
}

func TestAppsThatWaitDoNotKeepOthersFromStarting(t *testing.T) {
	e := withMainContext(NewPlain(t))
	e.Chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: gate, annotations: {kapp.k14s.io/exists: ''}}}\n")
	var apps []string
	for i := range cluster.Concurrency + 1 {
		apps = append(apps, fmt.Sprintf("app%d, chart: chart, historyMax: 0", i))
	}
	writeProject(e, apps...)
	deploy := e.Start(deployProject...)
	e.Eventually("every app to start", func() bool { return len(e.Names("configmap", "deployer/project")) == len(apps) })
	e.Create("test", ConfigMap("gate"))
	e.succeeded(deploy.Wait())
}

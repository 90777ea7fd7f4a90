package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const versionedUser = `
spec:
  template:
    spec:
      containers: [{name: web, image: "web:1", envFrom: [{configMapRef: {name: settings}}]}]
      volumes: [{name: login, secret: {secretName: login}}]`

func TestVersionedObjectsRollTheirUsers(t *testing.T) {
	e := New(t).AsKapp()
	user := Deployment("web", "web:1").With(versionedUser)
	settings := func(colour string) Manifest {
		return ConfigMap("settings", "colour", colour).With("immutable: true").kappFlag("versioned").Annotate(kappKey+"num-versions", "1")
	}
	login := func(password string) Manifest {
		return Secret("login", "password", password).kappFlag("versioned", "versioned-keep-original")
	}
	used := func() string {
		return e.Field("deployment/web", "..configMapRef.name") + " " + e.Field("deployment/web", "..secretName")
	}
	e.Deploy(user + settings("red") + login("one"))
	assert.Equal(t, "settings-ver-1 login-ver-1", used())
	assert.Empty(t, e.kappOps(user+settings("red")+login("one")))

	out := e.Deploy(user+settings("green")+login("two"), "-c").Stdout
	assert.Regexp(t, `(?m)- +colour: red\n.*\+ +colour: green`, out)
	assert.Equal(t, "settings-ver-2 login-ver-2", used())
	assert.Equal(t, []string{"login", "login-ver-1", "login-ver-2"}, e.membersOf("secret"))
	assert.Equal(t, "dHdv", e.Field("secret/login", ".data.password"))

	assert.Equal(t, []string{"settings-ver-1 delete", "settings-ver-3 create", "web update"}, e.kappOps(user+settings("blue")+login("two")))
	assert.Equal(t, []string{"settings-ver-4 create", "web update"}, e.kappOps(user+settings("pink"), "--patch"))
	assert.Equal(t, "settings-ver-4 login-ver-2", used())
	assert.Empty(t, e.kappOps(user+settings("grey")+login("three"), "--filter-kind", "Deployment"))

	e.Deploy(ConfigMap("settings-ver-x").Label("plain", "yes"))
	assert.Equal(t, []string{"settings-ver-x"}, e.membersOf("configmap"))
	assert.Empty(t, e.membersOf("secret"))
}

func TestVersionedReferences(t *testing.T) {
	e := New(t).AsKapp()
	pod := Object("v1", "Pod", "bare").With("spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]}]}").
		Annotate(kappKey+"update-strategy", "always-replace")
	holder := ConfigMap("holder").kappFlag("versioned").
		Annotate(kappKey+"versioned-explicit-ref.a", `{"apiVersion": "v1", "kind": "ConfigMap", "name": "settings"}`)
	elsewhere := Namespace("other-$ID") + Deployment("web", "web:1").With(versionedUser).In("other-$ID")
	app := func(value string) Manifest {
		return ConfigMap("settings", "a", value).kappFlag("versioned") + pod + holder + elsewhere + CRD("Widget") +
			Custom("Widget", "w").With("spec: {from: {map: settings}}") + kappConfig(`
templateRules:
- resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: ConfigMap}}]
  affectedResources:
    objectReferences: [{path: [spec, from], nameKey: map, resourceMatchers: [{customResourceMatcher: {}}]}]`)
	}
	e.Deploy(app("1"), "--wait=false")
	e.Deploy(app("2"), "--wait=false")
	assert.Equal(t, "settings-ver-2", e.Field("pod/bare", "..configMapKeyRef.name"))
	assert.Equal(t, "settings-ver-2", e.Field("widget.$GROUP/w", ".spec.from.map"))
	assert.Contains(t, e.Get("configmap/holder-ver-2").GetAnnotations()[kappKey+"versioned-explicit-ref.a"], "name: settings-ver-2")
	assert.Equal(t, "settings", e.Field("other-$ID/deployment/web", "..configMapRef.name"))
}

func TestKappUpdateStrategies(t *testing.T) {
	e := New(t).AsKapp()
	app := func(value string) Manifest {
		with := func(name, strategy string) Manifest {
			return ConfigMap(name, "a", value).Annotate(kappKey+"update-strategy", strategy)
		}
		return with("always", "always-replace") + with("frozen", "fallback-on-replace").With("immutable: true") +
			with("mutable", "fallback-on-replace") + with("plain", "") + with("skipped", "skip") + ConfigMap("unmarked", "a", value)
	}
	e.Deploy(app("1"))
	uids := map[string]string{}
	for _, name := range e.membersOf("configmap") {
		uids[name] = e.UID("configmap/" + name)
	}
	assert.Empty(t, e.kappOps(app("1")))
	assert.Equal(t, []string{
		"always update always replace", "frozen update fallback on replace", "mutable update fallback on replace",
		"plain update", "skipped update skip", "unmarked update always replace",
	}, e.kappOps(app("2"), "--apply-default-update-strategy", "always-replace"))
	for name, replaced := range map[string]bool{"always": true, "frozen": true, "mutable": false, "plain": false, "unmarked": true} {
		assert.Equal(t, replaced, uids[name] != e.UID("configmap/"+name), name)
		assert.Equal(t, "2", e.Field("configmap/"+name, ".data.a"))
	}
	assert.Equal(t, "1", e.Field("configmap/skipped", ".data.a"))
}

func TestReplacingGivesUpOnAFinalizer(t *testing.T) {
	e := New(t).AsKapp()
	held := ConfigMap("a").Annotate(kappKey+"update-strategy", "always-replace").With("metadata: {finalizers: [example.com/hold]}")
	e.Deploy(held)
	e.kappError(e.DeployFails(held.With("data: {a: b}"), "--wait-timeout", "1s"), "Timed out waiting after 1s for resources: [configmap/a (v1) namespace: $NS]")
	e.Patch("test", "configmap/a", "metadata: {finalizers: null}")
}

func TestKappCreateStrategies(t *testing.T) {
	t.Parallel()
	noopIfThere := kappConfig(`
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        metadata:
          annotations:
            #@overlay/match missing_ok=True
            kapp.k14s.io/noop: ""`)
	for _, c := range []struct {
		strategy, want string
		config         Manifest
	}{{"", "theirs", ""}, {"fallback-on-update", "ours", ""}, {"fallback-on-update-or-noop", "theirs", noopIfThere}} {
		t.Run(c.strategy, func(t *testing.T) {
			if SSA && c.config != "" {
				t.Skip("ytt rules have no effect in SSA mode")
			}
			e := New(t).AsKapp()
			// It appears between the plan and the write.
			var appear sync.Once
			racing := e.Proxy(func(call *Call) {
				if call.Write > 0 {
					appear.Do(func() { e.Create("kubectl-create", ConfigMap("a", "by", "theirs")) })
				}
			})
			result := racing.Try(e.DeployArgs(ConfigMap("a", "by", "ours").Annotate(kappKey+"create-strategy", c.strategy) + c.config)...)
			assert.Equal(t, c.strategy == "", result.Code != 0)
			assert.Contains(t, result.Stdout, strings.ReplaceAll(c.strategy, "-", " "))
			assert.Equal(t, c.want, e.Field("configmap/a", ".data.by"))
		})
	}
}

func TestCreateStrategyTakesAnExistingObject(t *testing.T) {
	e := New(t)
	e.Create("kubectl-create", ConfigMap("a", "by", "theirs"))
	e.Deploy(ConfigMap("a", "by", "ours").Annotate(kappKey+"create-strategy", "fallback-on-update"))
	assert.Equal(t, "ours", e.Field("configmap/a", ".data.by"))
}

func TestKappOrphanStrategy(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(ConfigMap("a") + (ConfigMap("pruned")+ConfigMap("deleted")).Annotate(kappKey+"delete-strategy", "orphan"))
	assert.Equal(t, []string{"pruned delete orphan"}, e.kappOps(ConfigMap("a")+ConfigMap("deleted").Annotate(kappKey+"delete-strategy", "orphan")))
	e.Delete()
	assert.Equal(t, []string{"deleted", "pruned"}, e.Names("configmap"))
	assert.Len(t, e.Names("configmap", kappKey+"orphaned=", "!"+kappKey+"app"), 2)
}

func TestNonceAndRenewal(t *testing.T) {
	e := New(t).AsKapp()
	renewed := func() string { return e.Get("configmap/renewed").GetAnnotations()[kappKey+"last-renewed-time"] }
	app := func(duration string) Manifest {
		return ConfigMap("nonce").kappFlag("nonce") + ConfigMap("renewed").Annotate(kappKey+"renew-duration", duration) +
			ConfigMap("young").Annotate(kappKey+"renew-duration", "1h")
	}
	e.Deploy(app("1ns"))
	assert.Regexp(t, `^\d{19}$`, e.Get("configmap/nonce").GetAnnotations()[kappKey+"nonce"])
	assert.Equal(t, []string{"nonce update", "renewed update"}, e.kappOps(app("1ns")))
	last := renewed()
	assert.WithinDuration(t, time.Now(), must(time.Parse(time.RFC3339, last)), patience)
	e.Deploy(app("1h"))
	assert.Equal(t, last, renewed())
	assert.Equal(t, []string{"nonce update"}, e.kappOps(app("1h")))
}

func TestExistsAndNoop(t *testing.T) {
	e := New(t).AsKapp()
	e.WithApp("other").Deploy(ConfigMap("theirs", "a", "1"))
	e.Deploy(ConfigMap("paused", "a", "1"))
	app := ConfigMap("awaited").kappFlag("exists") + ConfigMap("theirs", "a", "2").kappFlag("exists") +
		(ConfigMap("paused", "a", "2") + ConfigMap("absent")).kappFlag("noop")
	e.kappError(e.DeployFails(app, "--apply-timeout", "100ms"), "Timed out waiting after 100ms: Last error:")

	deploy := e.Start(e.DeployArgs(app)...)
	deploy.AwaitOutput(" ^ Retryable error: ")
	e.Create("operator", ConfigMap("awaited"))
	result := deploy.Wait()
	assert.Zero(t, result.Code)
	assert.Contains(t, result.Stdout, "0 create, 0 delete, 0 update, 0 noop, 1 exists")
	assert.Empty(t, e.kappOps(app))
	assert.Equal(t, []string{"paused", "theirs"}, e.membersOf("configmap"))
	assert.Equal(t, "1", e.Field("configmap/paused", ".data.a"))
	assert.False(t, e.Exists("configmap/absent"))
	e.Delete()
	assert.True(t, e.Exists("configmap/awaited"))
	assert.Equal(t, "1", e.Field("configmap/theirs", ".data.a"))
}

func TestWaitAnnotations(t *testing.T) {
	e := New(t).AsKapp()
	stuck := func(name string) Manifest { return Deployment(name, "web:1").Pods(Unready) }
	deploy := e.Start(e.DeployArgs(stuck("ignored").kappFlag("disable-wait") + stuck("quiet").kappFlag("disable-associated-resources-wait") +
		stuck("half").With("spec: {replicas: 2}").Annotate(kappKey+"apps-v1-deployment-wait-minimum-replicas-available", "50%"))...)
	deploy.AwaitOutput(" L ongoing: waiting on pod/half-")
	e.Patch("test", "pod/"+e.Names("pod", "app=half")[0], "metadata: {annotations: {fake-pod/state: ready}}")
	e.SetPods("app=quiet", Ready)
	result := deploy.Wait()
	assert.Zero(t, result.Code)
	assert.NotContains(t, result.Stdout, "waiting on pod/quiet-")
	assert.NotContains(t, result.Stdout, "reconcile deployment/ignored")
}

func TestKappChangeRules(t *testing.T) {
	e := New(t).AsKapp()
	first := Job("first", "job:1").Annotate(kappKey+"change-group.a", "example.com/{kind}-{name}")
	second := ConfigMap("second").Annotate(kappKey+"change-rule.a", "upsert after upserting example.com/Job-first").
		Annotate(kappKey+"change-rule.b", "delete before deleting example.com/Job-first")
	third := ConfigMap("third").Label("late", "yes") + kappConfig(`
changeGroupBindings:
- {name: example.com/second, resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: second}}]}
changeRuleBindings:
- rules: [upsert after upserting example.com/second, upsert after upserting example.com/empty]
  resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: $NS, name: third}}]`)
	printsInOrder(t, e.Deploy(third+second+first).Stdout, "ok: reconcile job/first", ": create configmap/second", ": create configmap/third")
	printsInOrder(t, e.Delete().Stdout, "ok: delete configmap/second", "M: delete job/first")

	class := Object("storage.k8s.io/v1", "StorageClass", "z-$ID").With("provisioner: example.com/none").
		Annotate(kappKey+"change-rule", "upsert after upserting change-groups.kapp.k14s.io/pod-related")
	claim := Object("v1", "PersistentVolumeClaim", "a").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	printsInOrder(t, e.Deploy(claim+class+ConfigMap("b")).Stdout, "ok: reconcile configmap/b", "ok: reconcile storageclass/", ": create persistentvolumeclaim/a")
	e.DeployFails(ConfigMap("a").Annotate(kappKey+"change-group", "example.com/{nonsense}"))
}

func TestAnnotationsThatDisableDefaults(t *testing.T) {
	e := New(t).AsKapp()
	e.Deploy(Service("a").kappFlag("disable-label-scoping")+Service("b").kappFlag("disable-default-label-scoping-rules")+Service("c")+
		Deployment("web", "web:1").kappFlag("disable-default-label-scoping-rules", "disable-default-ownership-label-rules", "disable-original")+
		Secret("login", "password", "hunter2")+
		Object("policy/v1", "PodDisruptionBudget", "web").With("spec: {selector: {matchLabels: {app: web}}}"), "--wait=false")
	for _, ref := range []string{"service/a", "service/b", "deployment/web", "poddisruptionbudget/web"} {
		assert.NotContains(t, e.Field(ref, ".spec"), kappKey, ref)
	}
	assert.Contains(t, e.Field("service/c", ".spec.selector"), kappKey+"app")
	assert.NotContains(t, e.Get("deployment/web").GetAnnotations(), kappKey+"original")
	assert.NotContains(t, e.Get("secret/login").GetAnnotations(), kappKey+"original")
	assert.Equal(t, !SSA, e.Get("service/c").GetAnnotations()[kappKey+"original"] != "")

	e.WithApp("unscoped").Deploy(Deployment("api", "api:1"), "--default-label-scoping-rules=false", "--wait=false")
	assert.NotContains(t, e.Field("deployment/api", ".spec.selector"), kappKey)
	assert.Contains(t, e.Field("deployment/api", ".spec.template"), kappKey+"app")
}

// withOKLogs makes every container's log the line "ok", since the local cluster runs no containers.
func (e *Env) withOKLogs() *Env {
	return e.Proxy(func(c *Call) {
		if c.Method == http.MethodGet && strings.HasSuffix(c.URL.Path, "/log") {
			c.URL.Path, c.URL.RawQuery = "/livez/ping", ""
		}
	})
}

func TestPodLogsAsKappPrintsThem(t *testing.T) {
	e := New(t).AsKapp().withOKLogs()
	pod := func(name string) Manifest {
		return Object("v1", "Pod", name).With("spec: {containers: [{name: main, image: a}, {name: side, image: a}]}")
	}
	app := pod("silent") + pod("loud").kappFlag("deploy-logs").Annotate(kappKey+"deploy-logs-container-names", "main").Annotate("fake-pod/state", "unready")
	deploy := e.Start(e.DeployArgs(app)...)
	deploy.AwaitOutput("logs | loud > main | ok")
	e.Patch("test", "pod/loud", "metadata: {annotations: {fake-pod/state: ready}}")
	assert.NotRegexp(t, `> side|silent >`, deploy.Wait().Stdout)

	assert.Equal(t, "silent > side | ok\n", e.Run("logs", "-a", e.App, "-m", "sil%", "-c", "s*", "--lines", "-1").Stdout)
	assert.Equal(t, "loud | ok\n", e.Run("logs", "-a", e.App, "-m", "loud", "-c", "main", "--container-tag=false").Stdout)
	e.Start("logs", "-a", e.App, "-f", "--lines", "0").AwaitOutput("loud > side | ok")
	e.Fail("logs", "-a", e.App, "--lines", "0")
	e.Start(e.DeployArgs(pod("other").Annotate("fake-pod/state", "unready"), "-p", "--logs-all")...).AwaitOutput("logs | other > side | ok")
}

func TestSystemNamespacesAreOnlyOrphaned(t *testing.T) {
	e := New(t).AsKapp()
	plan := e.kappTable("delete", "-a", "label:kubernetes.io/metadata.name=kube-public", "--apply-ignored", "--diff-run")
	assert.Equal(t, []string{"kube-public delete orphan"}, plan.cells("name", "op", "op_strategy"))
}

func TestSkipLeavesNothingPendingAndStopsNoNewVersion(t *testing.T) {
	e := NewPlain(t).AsKapp()
	app := func(value string) Manifest {
		return ConfigMap("a").Annotate(replaceOnRefusal, "skip") + ConfigMap("b", "k", value).Annotate(replaceOnRefusal, "skip").kappFlag("versioned")
	}
	e.Deploy(app("1"))
	e.Deploy(app("1"), "--ssa")
	assert.Empty(t, e.kappOps(app("1")))
	assert.Equal(t, []string{"b-ver-2 create"}, e.kappOps(app("2")))
}

func TestACreateFallsBackToAnUpdateOfAnotherValue(t *testing.T) {
	e := New(t).AsKapp()
	e.Create("kubectl-create", ConfigMap("a", "k", "live"))
	e.Deploy(ConfigMap("a", "k", "new").Annotate(kappKey+"create-strategy", "fallback-on-update"), "--existing-non-labeled-resources-check=false")
	assert.Equal(t, "new", e.Field("configmap/a", ".data.k"))
}

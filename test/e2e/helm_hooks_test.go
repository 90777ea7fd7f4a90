package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func (m Manifest) helmHook(events, weight, deletePolicy string) Manifest {
	return m.Annotate("helm.sh/hook", events).Annotate("helm.sh/hook-weight", weight).Annotate("helm.sh/hook-delete-policy", deletePolicy)
}

// deployChart is `helm template | deployer deploy -f -`.
func (e *Env) deployChart(template Manifest, flags ...string) Result {
	e.t.Helper()
	rendered := e.Helm("template", "shop", e.Chart(template), "-n", e.NS, "--include-crds").Stdout
	return e.WithStdin(Manifest(rendered)).Try(append([]string{"deploy", "-a", e.App, "-f", "-", "-y"}, flags...)...)
}

func TestHelmHooksRunAroundTheRest(t *testing.T) {
	e := New(t)
	hooks := Job("migrate", "job:1").helmHook("pre-install,pre-upgrade", "10", "before-hook-creation") +
		Job("prepare", "job:1").helmHook("pre-install, pre-upgrade", "2", "hook-succeeded") +
		Secret("account").helmHook("pre-install", "-5", "") +
		Job("announce", "job:1").helmHook("post-install,post-upgrade", "", "") +
		Job("upgraded", "job:1").helmHook("post-upgrade", "1", "") +
		Job("test", "job:1").helmHook("test", "", "") + Job("leave", "job:1").helmHook("pre-delete,post-rollback", "", "")

	install := e.deployChart(hooks+Deployment("web", "web:1"), "--tty=false")
	printsInOrder(t, install.Stderr, "ok: reconcile secret/account", "create job/prepare", "ok: reconcile job/prepare", "create job/migrate",
		"ok: reconcile job/migrate", "create deployment/web", "ok: reconcile deployment/web", "create job/announce")
	assert.Equal(t, []string{"announce", "migrate"}, e.Names("job"))
	account, migrate := e.UID("secret/account"), e.UID("job/migrate")

	assert.Empty(t, e.Record(func() { assert.Zero(t, e.deployChart(hooks+Deployment("web", "web:1")).Code) }).Writes())

	assert.NotContains(t, e.deployChart(hooks+Deployment("web", "web:2"), "--diff-run").Stdout, "controller-uid")
	upgrade := e.deployChart(hooks+Deployment("web", "web:2"), "--tty=false")
	printsInOrder(t, upgrade.Stderr, "ok: reconcile job/prepare", "ok: reconcile job/migrate", "update deployment/web",
		"ok: reconcile deployment/web", "ok: reconcile job/announce", "create job/upgraded")
	assert.Equal(t, []string{"announce", "migrate", "upgraded"}, e.Names("job"))
	assert.Equal(t, account, e.UID("secret/account"))
	assert.NotEqual(t, migrate, e.UID("job/migrate"))

	e.Delete()
	assert.Equal(t, []string{"leave"}, e.Names("job"), "only the delete hook stays, as under Helm")
}

func TestFailedHelmHook(t *testing.T) {
	e := New(t)
	before := Job("before", "job:1").helmHook("pre-install", "", "hook-failed")
	after := Job("after", "job:1").helmHook("post-install", "", "hook-succeeded")
	assert.Contains(t, e.DeployFails(before.Pods(Failed)+ConfigMap("a")+after, "--wait=false").Stderr, "exited with code")
	assert.Empty(t, e.Names("job"))
	assert.False(t, e.Exists("configmap/a"))

	e.DeployFails(before + ConfigMap("a") + after.Pods(Failed))
	assert.Equal(t, []string{"after", "before"}, e.Names("job"))

	// It is still the install, and nothing but the hook is left to do.
	assert.Contains(t, e.Deploy(before+ConfigMap("a")+after, "--tty=false").Stderr, "ok: reconcile job/after")
	assert.Equal(t, []string{"before"}, e.Names("job"))
}

func TestHelmHookBeforeAndAfter(t *testing.T) {
	e := New(t)
	app := func(value string) Manifest {
		return Namespace("own-$ID") + (Job("both", "job:1").helmHook("pre-install,post-install,pre-upgrade,post-upgrade", "", "") + ConfigMap("a", "a", value)).In("own-$ID")
	}
	for _, value := range []string{"1", "2"} {
		assert.Regexp(t, `(?s)ok: reconcile job/both.*ok: reconcile configmap/a.*ok: reconcile job/both`, e.Deploy(app(value), "--tty=false").Stderr)
		assert.True(t, e.Exists("own-$ID/job/both"))
	}
}

func TestTheRestMayNeedWhatHooksMake(t *testing.T) {
	e := New(t)
	hook := func(m Manifest) Manifest { return m.helmHook("pre-install,pre-upgrade", "", "") }
	app := hook(Namespace("own-$ID")) + ConfigMap("inside").In("own-$ID") + hook(CRD("Widget")) + Custom("Widget", "w") +
		hook(Object("v1", "ServiceAccount", "runner")) + Object("v1", "Pod", "p").With("spec: {serviceAccountName: runner, containers: [{name: c, image: 'a:1'}]}")
	e.Deploy(app)
	uids := []string{e.UID("own-$ID/configmap/inside"), e.UID(widgetRef)}
	e.Deploy(app + ConfigMap("more"))
	assert.Equal(t, uids, []string{e.UID("own-$ID/configmap/inside"), e.UID(widgetRef)})
}

func TestHelmHooksMayShareAName(t *testing.T) {
	e := New(t)
	hook := func(event string) Manifest { return ConfigMap("step", "for", event).helmHook(event, "", "") }
	app := hook("pre-install") + hook("pre-upgrade") + hook("pre-delete") + Custom("Unknown", "probe").helmHook("test", "", "")
	e.Deploy(app)
	assert.Equal(t, "pre-install", e.Field("configmap/step", ".data.for"))
	e.Deploy(app + ConfigMap("more"))
	assert.Equal(t, "pre-upgrade", e.Field("configmap/step", ".data.for"))
	e.Deploy(app + hook("post-upgrade"))
	assert.Equal(t, "post-upgrade", e.Field("configmap/step", ".data.for"))
}

func TestAHookWithAGeneratedNameIsNoChange(t *testing.T) {
	e := New(t)
	app := ConfigMap("a") + Job("j", "job:1").With("metadata: {name: null, generateName: migrate-}").helmHook("pre-install,pre-upgrade", "", "")
	e.Deploy(app)
	e.NoDiff(app)
	assert.Contains(t, e.Deploy(app+ConfigMap("b"), "--tty=false").Stderr, "ok: reconcile job/migrate-")
	assert.Len(t, e.Names("job"), 1)
}

func TestHelmHookFollowsVersionedObjects(t *testing.T) {
	e := New(t)
	hook := Job("web", "job:1").With(versionedUser).helmHook("post-install", "", "")
	e.Deploy(hook + ConfigMap("settings").kappFlag("versioned"))
	assert.Equal(t, "settings-ver-1", e.Field("job/web", "..configMapRef.name"))
}

func TestAdoptingAReleaseIsAnUpgrade(t *testing.T) {
	e := New(t)
	chart := ConfigMap("a") + Secret("once").helmHook("pre-install", "", "") + Secret("always").helmHook("pre-install,pre-upgrade", "", "")
	e.Helm("install", "shop", e.Chart(chart))
	once, always := e.UID("secret/once"), e.UID("secret/always")
	assert.Zero(t, e.deployChart(chart, "--adopt").Code)
	assert.Equal(t, once, e.UID("secret/once"))
	assert.NotEqual(t, always, e.UID("secret/always"))
	assert.Zero(t, e.deployChart(chart+ConfigMap("b")).Code)
	assert.Equal(t, once, e.UID("secret/once"))
}

func TestAdoptingAWorkloadIsAnUpgrade(t *testing.T) {
	e := New(t)
	app := Deployment("web", "web:1") + Secret("once").helmHook("pre-install", "", "")
	e.Create("kubectl-create", app)
	once := e.UID("secret/once")
	e.Deploy(app, "--adopt")
	assert.Equal(t, once, e.UID("secret/once"))
}

func TestHelmResourcePolicy(t *testing.T) {
	e := New(t)
	keep := func(name string) Manifest { return ConfigMap(name).Annotate("helm.sh/resource-policy", "keep") }
	e.Deploy(keep("pruned") + keep("deleted"))
	e.Deploy(keep("deleted"))
	assert.Equal(t, []string{"deleted"}, e.membersOf("configmap"))
	e.Delete()
	assert.Equal(t, []string{"deleted", "pruned"}, e.Names("configmap"))
}

func TestKappIgnoresHelmAnnotations(t *testing.T) {
	e := New(t).AsKapp()
	hooks := ConfigMap("hook").helmHook("pre-install,pre-upgrade", "", "hook-succeeded") + ConfigMap("test").helmHook("test", "", "")
	e.Deploy(hooks + ConfigMap("kept").Annotate("helm.sh/resource-policy", "keep"))
	assert.Equal(t, []string{"kept delete"}, e.kappOps(hooks))
	assert.Equal(t, []string{"hook", "test"}, e.membersOf("configmap"))
	assert.False(t, e.Exists("configmap/kept"))
}

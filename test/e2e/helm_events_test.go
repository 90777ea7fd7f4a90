package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHooksOfOneWeightRunOneAtATime(t *testing.T) {
	e := NewPlain(t)
	app := Job("step-2", "job:1").helmHook("pre-install", "", "") +
		Job("step-1", "job:1").helmHook("pre-install", "no number", "").Pods(Failed) +
		ConfigMap("z-needed").helmHook("pre-install", "0", "") +
		ConfigMap("z-passing").helmHook("pre-install", "0", "hook-succeeded")
	failure := e.DeployFails(app, "-o", "json", "--tty=false")
	printsInOrder(t, failure.Stderr, "create configmap/z-needed", "create configmap/z-passing", "create job/step-1")
	var plan struct {
		Changes []struct{ Name, Op, Outcome string }
	}
	require.NoError(t, json.Unmarshal([]byte(failure.Stdout), &plan))
	assert.Equal(t, "[{step-1 create failed} {step-2 create not-started} {z-needed create done} {z-passing create done} {z-passing delete done}]", fmt.Sprint(plan.Changes))
	assert.Equal(t, []string{"step-1"}, e.Names("job"))
	assert.Equal(t, []string{"z-needed"}, e.membersOf("configmap"), "those that succeeded are deleted after a failure too")
}

func TestHookThatTimesOutHasFailed(t *testing.T) {
	e := NewPlain(t)
	stuck := Object("v1", "Pod", "stuck").With("spec: {containers: [{name: c, image: 'a:1'}]}").helmHook("pre-install", "", "hook-failed")
	// The cause is read after the timeout, and a busy node may not have started the pod by then.
	logging := e.Proxy(func(c *Call) {
		if c.Method == http.MethodGet && strings.HasSuffix(c.URL.Path, "/pods/stuck") && e.Exists("pod/stuck") {
			e.Kubectl("wait", "-n", e.NS, "--for=condition=Ready", "pod/stuck")
		}
		answerLog(c, "waiting for the lock")
	})
	printsInOrder(t, logging.DeployFails(stuck, "--wait-timeout", "2s").Stderr, "Timed out", "waiting for the lock")
	e.Kubectl("wait", "-n", e.NS, "--for=delete", "pod/stuck")
}

// answerLog stands in for the simulated node, which has no logs.
func answerLog(c *Call, text string) {
	if c.answered = strings.HasSuffix(c.URL.Path, "/log"); c.answered {
		_, _ = io.WriteString(c.w, text+"\n")
	}
}

func TestLogOfAHookOutlastsItsPod(t *testing.T) {
	e := NewPlain(t)
	crashing := Job("migrate", "job:1").With("spec: {backoffLimit: 6, template: {spec: {restartPolicy: OnFailure}}}").helmHook("pre-install", "", "").Pods(CrashLoopBackOff)
	var giveUp sync.Once
	logging := e.Proxy(func(c *Call) {
		if strings.HasSuffix(c.URL.Path, "/log") {
			giveUp.Do(func() {
				answerLog(c, "no such table")
				e.Patch("somebody", "job/migrate", "spec: {backoffLimit: 1}")
			})
		}
	})
	printsInOrder(t, logging.DeployFails(crashing).Stderr, "BackoffLimitExceeded", "no such table")
}

func TestPlanShowsEachImageOfHooksThatShareAName(t *testing.T) {
	e := NewPlain(t)
	hooks := Job("step", "first:1").helmHook("pre-install", "", "") + Job("step", "second:1").helmHook("post-install", "", "")
	printsInOrder(t, e.Run("diff", "-a", e.App, "-f", e.File("app.yaml", hooks)).Stdout, "first:1", "second:1")
}

func TestHookWithoutBeforeHookCreationKeepsItsObject(t *testing.T) {
	e := New(t)
	app := func(value string) Manifest {
		return ConfigMap("a", "a", value) +
			Secret("s", "key", value).helmHook("pre-install,pre-upgrade,post-upgrade", "", "hook-failed").Annotate("helm.sh/resource-policy", "keep")
	}
	e.Deploy(app("1"))
	uid := e.UID("secret/s")
	e.Deploy(app("1") + ConfigMap("more"))
	e.Deploy(app("2"))
	assert.Equal(t, uid, e.UID("secret/s"))
	assert.Equal(t, "Mg==", e.Field("secret/s", ".data.key"))
}

func TestRollbackRunsOnlyItsOwnHooks(t *testing.T) {
	e := NewPlain(t)
	app := func(value string) Manifest {
		hook := func(event string) Manifest { return ConfigMap(event, "of", value).helmHook(event, "", "") }
		return ConfigMap("a", "a", value) + hook("pre-upgrade") + hook("pre-rollback") + hook("post-rollback")
	}
	e.Deploy(app("1"))
	e.Deploy(app("2"))
	assert.Equal(t, []string{"a", "pre-upgrade"}, e.membersOf("configmap"))

	printsInOrder(t, e.Run("rollback", "-a", e.App, "-y", "--tty=false").Stderr, "create configmap/pre-rollback", "update configmap/a", "create configmap/post-rollback")
	assert.Equal(t, []string{"2", "1"}, []string{e.Field("configmap/pre-upgrade", ".data.of"), e.Field("configmap/pre-rollback", ".data.of")})
	e.NoDiff(app("1"))

	e.Run("rollback", "-a", e.App, "-y", "--to", "2", "--no-hooks")
	e.Deploy(app("3"), "--no-hooks")
	assert.Equal(t, []string{"2", "1"}, []string{e.Field("configmap/pre-upgrade", ".data.of"), e.Field("configmap/pre-rollback", ".data.of")})
}

func TestDeleteRunsItsHooks(t *testing.T) {
	e := New(t)
	app := func(backup PodState) Manifest {
		return ConfigMap("a") + ConfigMap("migrated").helmHook("pre-upgrade", "", "") + ConfigMap("both").helmHook("pre-install,pre-delete", "", "") +
			Job("backup", "job:1").helmHook("pre-delete", "", "").Pods(backup) + ConfigMap("last").helmHook("post-delete", "", "hook-succeeded")
	}
	e.Deploy(app(Failed))
	printsInOrder(t, e.Fail("delete", "-a", e.App, "-y").Stderr, "fail: reconcile job/backup", "pass --no-hooks")
	assert.True(t, e.Exists("configmap/a"))

	e.Deploy(app(Succeeded))
	printsInOrder(t, e.Delete("--tty=false").Stderr, "ok: reconcile job/backup", "delete configmap/a", "create configmap/last")
	assert.Equal(t, []string{"both"}, e.Names("configmap"))
	assert.Equal(t, []string{"backup"}, e.Names("job", "!kapp.k14s.io/app"))

	// What the hooks have left is in nobody's way.
	uid := e.UID("job/backup")
	e.Deploy(app(Failed))
	e.Deploy(app(Succeeded))
	assert.False(t, e.Exists("configmap/migrated"), "a change of a delete hook is no upgrade")
	e.Delete()
	assert.NotEqual(t, uid, e.UID("job/backup"))
}

func TestDeleteRefusesWhenItsHooksAreUnknown(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a")+ConfigMap("backup").helmHook("pre-delete", "", ""), "--history-max", "0")
	assert.Contains(t, e.Fail("delete", "-a", e.App, "-y").Stderr, "stored no revision")
	assert.Contains(t, e.Fail("test", "-a", e.App).Stderr, "stored no revision")
	e.Delete("--no-hooks")
	assert.Empty(t, e.Names("configmap"))
}

func TestHookMayShareItsNameWithAnOrdinaryObject(t *testing.T) {
	t.Parallel()
	for _, events := range []string{"pre-install,pre-upgrade,pre-delete", "post-install,post-upgrade,test"} {
		for _, policy := range []string{"", "hook-failed"} {
			t.Run(events+" "+policy, func(t *testing.T) {
				e := New(t)
				app := ConfigMap("same", "hook", "1").helmHook(events, "", policy) + ConfigMap("same", "ordinary", "1")
				for _, m := range []Manifest{app, app + ConfigMap("more")} {
					e.Deploy(m)
					e.Run("test", "-a", e.App)
					assert.JSONEq(t, `{"ordinary": "1"}`, e.Field("configmap/same", ".data"))
					e.NoDiff(m)
				}
				e.Delete()
				assert.Empty(t, e.Names("configmap"))
			})
		}
	}
}

func TestHookDeletesNoClaimUnasked(t *testing.T) {
	e := NewPlain(t)
	claim := Object("v1", "PersistentVolumeClaim", "data").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	e.Deploy(claim, "--wait=false")
	for _, event := range []string{"pre-upgrade", "post-upgrade"} {
		assert.Contains(t, e.DeployFails(claim+claim.helmHook(event, "", "")+ConfigMap("a")).Stderr, "Data would be lost")
	}
}

func TestTestCommand(t *testing.T) {
	e := NewPlain(t)
	pod := func(name string) Manifest {
		return Object("v1", "Pod", name).With("spec: {restartPolicy: Never, containers: [{name: c, image: 'a:1'}]}")
	}
	app := func(suffix string) Manifest {
		return ConfigMap("a") + pod("fails-"+suffix).helmHook("test", "1", "").Annotate("fake-pod/state", string(Failed)) +
			Job("passes", "job:1").helmHook("test-success", "", "hook-succeeded")
	}
	e.Deploy(app("x"))
	assert.Empty(t, e.Record(func() { e.Deploy(app("y")) }).Writes(), "helm template names tests at random")
	require.Empty(t, e.Names("pod"))

	assert.Contains(t, e.Run("test", "-a", e.App, "--filter-name", "passes").Output(), "1 test of "+e.App+" passed")
	assert.Contains(t, e.Fail("test", "-a", e.App, "--filter-name", "pases").Stderr, "none of the app's tests matches")
	printsInOrder(t, e.Fail("test", "-a", e.App, "--tty=false").Stderr, "ok: reconcile job/passes", "pod/fails-x", "exited with code")
	assert.Empty(t, e.Names("job"))
	e.NoDiff(app("x"))
	e.Delete()
	assert.False(t, e.Exists("pod/fails-x"))
}

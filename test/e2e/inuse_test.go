package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mounting is a pod template whose pods mount a ConfigMap.
func mounting(configMap string) string {
	return fmt.Sprintf("{metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}], volumes: [{name: v, configMap: {name: %s}}]}}", configMap)
}

// backupJobs is a CronJob that never starts a Job by itself, and whose Jobs run until they are told to end.
func backupJobs(podSpec string) Manifest {
	return Object("batch/v1", "CronJob", "backup").With(`spec: {schedule: "0 0 1 1 *", suspend: true, jobTemplate: {spec: {template: {
  metadata: {labels: {app: backup}, annotations: {fake-pod/state: ready}}, spec: {restartPolicy: Never, %s}}}}}`, podSpec)
}

func backupWith(configMap string) Manifest {
	return backupJobs("containers: [{name: c, image: 'a:1', envFrom: [{configMapRef: {name: " + configMap + "}}]}]")
}

func startBackup(e *Env) { e.Kubectl("create", "job", "run", "--from", "cronjob/backup", "-n", e.NS) }

func TestAnUnfinishedJobKeepsWhatItNeeds(t *testing.T) {
	e := NewSSA(t)
	app := func(v string) Manifest {
		return ConfigMap("settings-"+v) + Secret("login-"+v) + Secret("pull-"+v) + ConfigMap("unused-"+v) +
			Object("v1", "ServiceAccount", "runner-"+v).With("imagePullSecrets: [{name: pull-%s}]", v) +
			Object("rbac.authorization.k8s.io/v1", "Role", "reader-"+v) +
			Object("rbac.authorization.k8s.io/v1", "RoleBinding", "reader-"+v).With(
				"{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader-%s}, subjects: [{kind: ServiceAccount, name: runner-%[1]s}]}", v) +
			ConfigMap("hook").helmHook("pre-upgrade", "", "") +
			backupJobs(fmt.Sprintf(`serviceAccountName: runner-%s, volumes: [{name: v, projected: {sources: [{configMap: {name: settings-%[1]s}}]}}],
  containers: [{name: c, image: "a:1", env: [{name: A, valueFrom: {secretKeyRef: {name: login-%[1]s, key: a, optional: true}}}]}]`, v))
	}
	needed := []string{"configmap/settings-1", "secret/login-1", "secret/pull-1", "serviceaccount/runner-1", "role/reader-1", "rolebinding/reader-1"}
	e.Deploy(app("1"))
	startBackup(e)

	assert.Regexp(t, `configmap/settings-1 .* stays .* job/run needs it`, e.Deploy(app("2")).Stdout)
	assert.False(t, e.Exists("configmap/unused-1"))
	requireNoWrite(t, e, e.DeployArgs(app("2"))...)
	for _, ref := range needed {
		assert.True(t, e.Exists(ref), ref)
	}

	e.SetPods("app=backup", Succeeded)
	e.AwaitField("job/run", `.status.conditions[?(@.type=="Complete")].status`, "True")
	hook := e.UID("configmap/hook")
	e.Deploy(app("2"))
	for _, ref := range needed {
		assert.False(t, e.Exists(ref), ref)
	}
	assert.Equal(t, hook, e.UID("configmap/hook"), "a late prune is no upgrade")
	e.Run("rollback", "-a", e.App, "-y")
	assert.True(t, e.Exists("configmap/settings-1"), "nor is it what a rollback undoes")
}

func TestAJobThatStartsAfterThePlanKeepsWhatItNeeds(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("old") + backupWith("old"))
	next := backupJobs("containers: [{name: c, image: 'a:1'}]")
	assert.Contains(t, e.Proxy(BeforeWrite(1, func() { startBackup(e) })).Deploy(next).Stderr, "job/run needs it")
	require.True(t, e.Exists("configmap/old"))

	plan := e.File("saved.plan", "")
	e.Diff(next+Secret("more"), "--out", plan)
	e.Remove("job/run")
	e.Run("deploy", "--plan", plan, "-y")
	require.True(t, e.Exists("configmap/old"), "the plan did not show its prune")
	e.Deploy(next)
	assert.False(t, e.Exists("configmap/old"))
}

func TestOldPodsKeepWhatTheyMount(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, spec string
		flags      []string
		stays      bool
	}{
		"a rollout":             {kind: "Deployment"},
		"a StatefulSet":         {kind: "StatefulSet"},
		"no wait":               {kind: "Deployment", flags: []string{"--wait=false"}, stays: true},
		"paused":                {kind: "Deployment", spec: "paused: true", stays: true},
		"updates on delete":     {kind: "StatefulSet", spec: "updateStrategy: {type: OnDelete, rollingUpdate: null}", stays: true},
		"a partition":           {kind: "StatefulSet", spec: "updateStrategy: {rollingUpdate: {partition: 1}}", stays: true},
		"a DaemonSet on delete": {kind: "DaemonSet", spec: "updateStrategy: {type: OnDelete}", stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewSSA(t)
			app := func(configMap, spec string) Manifest {
				return ConfigMap(configMap) + Object("apps/v1", c.kind, "web").With("spec: {selector: {matchLabels: {app: web}}, template: %s, %s}", mounting(configMap), spec)
			}
			first := ""
			if strings.Contains(c.spec, "updateStrategy") {
				first = c.spec
			}
			e.Deploy(app("old", first))
			e.Deploy(app("new", c.spec), c.flags...)
			require.Equal(t, c.stays, e.Exists("configmap/old"))
			if c.kind == "Deployment" {
				e.Deploy(app("new", ""))
				assert.False(t, e.Exists("configmap/old"))
			}
		})
	}
}

func TestAManifestKeepsWhatItNamesUnlessThatIsOptional(t *testing.T) {
	e := NewSSA(t)
	user := backupJobs(`containers: [{name: c, image: "a:1", envFrom: [{secretRef: {name: login}}, {configMapRef: {name: extra, optional: true}}]}],
  volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]`)
	claim := Object("v1", "PersistentVolumeClaim", "data").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	e.Deploy(user+Secret("login")+ConfigMap("extra")+claim, "--wait=false")
	e.Deploy(user)
	assert.Equal(t, []bool{true, true, false}, []bool{e.Exists("secret/login"), e.Exists("persistentvolumeclaim/data"), e.Exists("configmap/extra")})

	e.AsKapp().Deploy(user+claim, "--wait=false")
	assert.False(t, e.Exists("secret/login"), "kapp prunes it")
}

func TestAnExpiredVersionStaysWhileAJobNeedsIt(t *testing.T) {
	e := NewSSA(t)
	deploy := func(value string) {
		e.Deploy(ConfigMap("settings", "v", value).kappFlag("versioned").Annotate(kappKey+"num-versions", "1") + backupWith("settings"))
	}
	deploy("1")
	startBackup(e)
	deploy("2")
	deploy("3")
	deploy("3")
	assert.Equal(t, []string{"settings-ver-1", "settings-ver-3"}, e.membersOf("configmap"))
}

func TestNothingIsPrunedOnAGuessAboutJobs(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("old") + backupWith("old"))
	next := ConfigMap("new") + backupWith("new")
	failing := func(code int) *Env {
		return e.Proxy(func(c *Call) {
			if strings.HasSuffix(c.URL.Path, "/jobs") {
				c.Answer(code)
			}
		})
	}
	assert.Contains(t, failing(http.StatusBadRequest).DeployFails(next).Stderr, "listing the Jobs that may still need")
	assert.False(t, e.Exists("configmap/new"))

	failing(http.StatusForbidden).Deploy(next)
	assert.False(t, e.Exists("configmap/old"), "the CronJob's status names no Job")
}

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type obstacle struct {
	Workload, Cause, Message, Source string
	Certain                          bool
}

func forecastIn(t *testing.T, result Result) []obstacle {
	var plan struct{ Forecast []obstacle }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &plan), "%s", result)
	return plan.Forecast
}

func needingKey(key string) Manifest {
	return YAML(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:1
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: db, key: %s}}`, key)
}

func enforce(e *Env, level string) {
	e.Patch("admin", "namespace/$NS", "metadata: {labels: {pod-security.kubernetes.io/enforce: "+level+"}}")
}

// limitPods sets a quota, and waits until it is in force.
func limitPods(e *Env, count string) {
	e.Apply("admin", Object("v1", "ResourceQuota", "small").With("spec: {hard: {pods: %s}}", count))
	e.AwaitField("resourcequota/small", ".status.hard.pods", count)
	e.AwaitField("serviceaccount/default", ".metadata.name", "default")
}

func TestForecastRefusesAMisspeltKey(t *testing.T) {
	e := New(t)
	m := needingKey("pasword") + Secret("db", "password", "hunter2")
	file := e.File("app.yml", m)
	const message = `Secret "db" has no key "pasword"; did you mean "password"?`

	refused := e.Fail("deploy", "-a", e.App, "-f", "app.yml", "--yes")
	assert.Regexp(t, `Forecast\n  will not start: deployment/web in \S+ \(app.yml:\d+\): Secret`, refused.Stdout)
	assert.Contains(t, refused.Stderr, message+"\nFix the cause, or pass --ignore-forecast")
	assert.Empty(t, e.Names("configmap"), "nothing is written")

	shown := e.Try("diff", "-a", e.App, "-f", "app.yml", "-o", "json")
	assert.Equal(t, 3, shown.Code)
	forecast := forecastIn(t, shown)
	require.Len(t, forecast, 1)
	line := strings.Count(string(m[:strings.Index(string(m), "pasword")]), "\n") + 1
	assert.Equal(t, obstacle{"deployment/web", "missing", message, fmt.Sprint("app.yml:", line), true}, forecast[0])
	assert.Contains(t, e.Try("diff", "-a", e.App, "-f", file, "-o", "markdown").Stdout, "**Forecast:**\n\n```text\nwill not start: deployment/web")

	scripted := e.Run("deploy", "-a", e.App, "-f", file, "--diff-run", "--wait=false", "--tty=false")
	assert.Contains(t, scripted.Stderr, "Warning: will not start", "a deploy that does not wait is only warned")
	assert.NotContains(t, scripted.Stdout, "pasword")
	assert.NotContains(t, e.Plain().AsKapp().Run("deploy", "-a", e.App, "-f", file, "--diff-run").Output(), "not start")
	assert.Contains(t, e.Deploy(m, "--ignore-forecast").Stdout, message)
}

func TestForecastOfAStorageQuota(t *testing.T) {
	e := NewSSA(t)
	e.Apply("admin", Object("v1", "ResourceQuota", "small").With("spec: {hard: {requests.storage: 5Gi}}"))
	e.AwaitField("resourcequota/small", ".status.used", `{"requests.storage":"0"}`)
	db := needingKey("password").With(`{kind: StatefulSet, spec: {replicas: 2, podManagementPolicy: Parallel,
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}]}}`) + Secret("db", "password", "x")
	requireRefusal(e, []string{"deploy", "-a", e.App, "-y", "-f", e.File("app.yml", db)}, "allows 5Gi of requests.storage, and the namespace needs 6Gi")

	e.Deploy(db, "--ignore-forecast", "--wait=false")
	e.Eventually("the controller is refused the second claim", func() bool {
		return slices.ContainsFunc(e.Names("event"), func(name string) bool { return strings.Contains(e.Field("event/"+name, ".message"), "exceeded quota") })
	})
}

func TestForecastWarnsOfAKeyThatAnUnchangedWorkloadLoses(t *testing.T) {
	e := New(t)
	secret := func(key string) Manifest { return Object("v1", "Secret", "db").With("data: {%s: eA==}", key) }
	e.Deploy(needingKey("password") + secret("password"))
	assert.Contains(t, e.Deploy(needingKey("password")+secret("pass")).Stdout, `its next pod will not start: after this plan, Secret "db" has no key "password"`)
}

func TestForecastOfSavedPlansRestartsAndRollbacks(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(Deployment("web", "web:1"))
	e.Deploy(Deployment("web", "web:2"))
	e.Run("diff", "-a", e.App, "-f", e.File("next.yml", Deployment("web", "web:3")), "--out", "plan.json")
	enforce(e, "restricted")
	for _, command := range [][]string{{"deploy", "--plan", "plan.json"}, {"restart", "-a", e.App}, {"rollback", "-a", e.App}} {
		assert.Contains(t, e.Fail(append(command, "--yes")...).Stderr, `the cluster refuses its pod: violates PodSecurity "restricted:latest"`)
		e.Run(append(command, "--diff-run", "--ignore-forecast")...)
	}
}

func TestForecastNeverStopsAnAutomaticRollback(t *testing.T) {
	e := NewSSA(t)
	// The node plays no kubelet, so the pod starts without its key.
	first := needingKey("pasword") + Secret("db", "password", "x")
	e.Deploy(first, "--ignore-forecast")
	e.DeployFails(needingKey("password")+Secret("db", "password", "x")+Job("check", "check:1").Pods(Failed).Annotate("helm.sh/hook", "post-upgrade"), "--rollback-on-failure")
	assert.Equal(t, "pasword", e.Field("deployment/web", ".spec.template.spec.containers[0].env[0].valueFrom.secretKeyRef.key"))
}

func TestForecastOfAProject(t *testing.T) {
	e := NewSSA(t)
	limitPods(e, "1")
	e.File("db.yml", Secret("db", "password", "x"))
	e.File("web.yml", needingKey("password"))
	e.File("api.yml", Deployment("api", "api:1"))
	e.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: p$ID
environments: {test: {clusters: [{context: %s}]}}
apps:
  - {name: db, namespace: $NS, files: [db.yml]}
  - {name: web, namespace: $NS, files: [web.yml], needs: [db]}
  - {name: api, namespace: $NS, files: [api.yml]}`, strings.TrimSpace(e.Kubectl("config", "current-context").Stdout)))

	refused := e.Fail("deploy", "-e", "test", "--yes")
	assert.Regexp(t, `Forecast\n  api → \S+: will not start: deployment/api .* together with those of deployment/web\n\n`, refused.Stdout)
	assert.Contains(t, refused.Stderr, "--ignore-forecast")
	assert.Empty(t, e.Names("configmap"), "nothing is written")
	assert.NotContains(t, e.Run("deploy", "-e", "test", "--skip-app", "api", "--yes").Output(), "not start")
}

func TestForecastPassesAPolicyAgainstBarePods(t *testing.T) {
	e := NewSSA(t)
	e.Webhook("pods", func(a *Admission) error {
		if a.Object != nil && len(a.Object.GetOwnerReferences()) == 0 {
			return errors.New("a pod needs an owner")
		}
		return nil
	})
	assert.NotContains(t, e.Deploy(Deployment("web", "web:1")).Output(), "not start")
}

func TestForecastSkipsWhatTheUserMayNotDo(t *testing.T) {
	e := NewSSA(t)
	enforce(e, "restricted")
	confined := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets deployments"})
	m := Deployment("web", "web:1") + Deployment("api", "api:1")
	assert.NotContains(t, confined.Deploy(m, "--diff-run", "--tty=false").Stdout, "forecast", "scripts parse this")
	result := confined.Diff(m)
	assert.Equal(t, 1, strings.Count(result.Output(), "forecast"))
	assert.Contains(t, result.Stdout, "the forecast skips the checks that need to create Pod as a dry run, list Node, list ResourceQuota (no permission)")
}

func TestLogOutsideATerminalIsBrief(t *testing.T) {
	e := NewSSA(t)
	m := ConfigMap("a") + ConfigMap("b")
	log := e.Deploy(m).Stderr
	assert.Contains(t, log, e.App+": started, 2 steps\n")
	assert.NotContains(t, log, "----")
	assert.Contains(t, e.Delete("--tty=false").Stderr, "---- waiting complete [2/2 done] ----")
}

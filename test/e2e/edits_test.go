package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDriftShowsWhatPeopleAdded(t *testing.T) {
	e := New(t)
	web := Deployment("web", "web:1")
	e.Deploy(web, "--wait=false")
	e.Kubectl("set", "env", "deployment/web", "DEBUG=1")

	drift := e.Try("diff", "-a", e.App, "--exit-code")
	assert.Equal(t, 2, drift.Code)
	assert.Regexp(t, `edited by kubectl-set at 20\d\d-\S+Z: \S+env\[name="DEBUG"\]\n`, drift.Stdout)
	assert.Contains(t, drift.Stdout, "- containers[web].env[DEBUG]")

	assert.Contains(t, e.Deploy(web, "--wait=false", "--revert-edits").Stdout, "- containers[web].env[DEBUG]")
	assert.Empty(t, e.Field("deployment/web", ".spec.template.spec.containers[0].env"))
	e.Run("diff", "-a", e.App, "--exit-code")
}

func TestRevertingEditsSparesControllers(t *testing.T) {
	e := NewSSA(t)
	app := Deployment("web", "web:1") + ConfigMap("a", "ours", "1").Annotate("deployer/yield-fields", ".data.yielded") + `---
apiVersion: deployer/v1
kind: Config
managerRules: [{name: "console-*", person: true}, {name: kubectl-patch, person: false}]`
	e.Deploy(app, "--wait=false")
	e.Patch("operator", "configmap/a", "data: {operator: x}")
	e.Patch("kubectl-patch", "configmap/a", "data: {script: x}")
	e.Patch("kubectl-edit", "configmap/a", "data: {yielded: x}")
	e.Kubectl("scale", "deployment/web", "--replicas", "2")
	e.Kubectl("rollout", "restart", "deployment/web")
	e.Run("diff", "-a", e.App, "--exit-code")

	e.Patch("console-v2", "configmap/a", "{data: {added: x}, metadata: {labels: {debug: x}}}")
	e.NoDiff(app, "--wait=false")
	e.Patch("kubectl-edit", "configmap/a", "data: {ours: theirs}")
	assert.Contains(t, e.DeployFails(app).Stderr, "conflict on .data.ours")

	e.Deploy(app, "--wait=false", "--revert-edits")
	assert.JSONEq(t, `{"ours": "1", "operator": "x", "script": "x", "yielded": "x"}`, e.Field("configmap/a", ".data"))
	assert.NotContains(t, e.Get("configmap/a").GetLabels(), "debug")
	assert.Equal(t, "2", e.Field("deployment/web", ".spec.replicas"))
	assert.Contains(t, e.Field("deployment/web", ".spec.template.metadata.annotations"), "restartedAt")
}

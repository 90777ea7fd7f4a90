package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func hotfixed(replicas int, container string) Manifest {
	return YAML(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, %s}]
`, replicas, container)
}

const hotfixedContainer = ".spec.template.spec.containers[0]"

func TestAHotfixThatTheManifestHasCaughtUpWithIsOurs(t *testing.T) {
	e := New(t)
	e.Deploy(hotfixed(1, "image: web:1"), "--wait=false")
	e.SetImage("kubectl-set", "deployment/web", "web", "web:fix")
	e.Scale("kubectl", "deployment/web", 3)
	e.Deploy(hotfixed(3, "image: web:fix"), "--wait=false")
	e.NoDiff(hotfixed(3, "image: web:fix"), "--wait=false")
	e.Deploy(hotfixed(2, "image: web:2"), "--wait=false")
	assert.Equal(t, "web:2", e.Field("deployment/web", hotfixedContainer+".image"))
	assert.Equal(t, "2", e.Field("deployment/web", ".spec.replicas"))
}

func TestAHotfixLeavesWithTheManifestThatHadIt(t *testing.T) {
	e := NewSSA(t)
	const fix = "image: web:1, env: [{name: DEBUG, value: 'yes'}], livenessProbe: {httpGet: {port: 80}}"
	e.Deploy(hotfixed(0, "image: web:1"))
	e.Patch("kubectl-edit", "deployment/web", "spec: {minReadySeconds: 7, template: {spec: {containers: [{name: web, "+fix+"}]}}}")
	e.Deploy(hotfixed(0, fix))
	assert.Contains(t, e.Diff(hotfixed(0, "image: web:1, livenessProbe: {httpGet: {port: 80}, timeoutSeconds: 5}")).Stdout, "timeoutSeconds: 5")
	e.Deploy(hotfixed(0, "image: web:1"))
	assert.Empty(t, e.Field("deployment/web", hotfixedContainer+".env"))
	assert.Empty(t, e.Field("deployment/web", hotfixedContainer+".livenessProbe"))
	assert.Equal(t, "7", e.Field("deployment/web", ".spec.minReadySeconds"), "no manifest has had this edit")
	e.NoDiff(hotfixed(0, "image: web:1"))
}

func TestOnlyAPersonsAgreedValueIsTakenBack(t *testing.T) {
	e := NewSSA(t)
	key := func(value string) Manifest { return ConfigMap("a", "key", value) }
	e.Deploy(key("1"))
	e.Patch("operator", "configmap/a", "data: {key: set}")
	e.Deploy(key("set"))
	assert.Contains(t, e.DeployFails(key("2")).Stderr, "managed by operator")
	e.Deploy(key("2") + "---\n{apiVersion: deployer/v1, kind: Config, managerRules: [{name: operator, person: true}]}\n")

	e.Patch("kubectl-edit", "configmap/a", "data: {key: fix}")
	e.Deploy(key("fix"))
	e.Deploy(key("3"), "--ssa-yield-field", ".data.key")
	assert.Equal(t, "fix", e.Field("configmap/a", ".data.key"))
	e.Patch("kubectl-edit", "configmap/a", "data: {key: another}")
	assert.Contains(t, e.DeployFails(key("3")).Stderr, "managed by kubectl-edit")
}

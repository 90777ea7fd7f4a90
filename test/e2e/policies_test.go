package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPolicyMayNameAKeyOfStringData(t *testing.T) {
	e := New(t)
	login := func(value string) Manifest {
		return Secret("login", "password", value, "user", value).Annotate("deployer/create-only-fields", ".stringData.password")
	}
	e.Deploy(login("one"))
	e.settles(login("two"))
	assert.JSONEq(t, `{"password": "b25l", "user": "dHdv"}`, e.Field("secret/login", ".data"))
}

func TestAPolicyNeverMovesAValueToAnotherItem(t *testing.T) {
	e := New(t)
	web := func(tolerations string) Manifest {
		return Deployment("web", "web:1").With("spec: {template: {spec: {tolerations: %s}}}", tolerations).
			Annotate("deployer/create-only-fields", `.spec.template.spec.tolerations[key="b"].value`)
	}
	e.Deploy(web("[{key: a, value: a}, {key: b, value: b}]"), skipWait)
	e.settles(web("[{key: b, value: b}, {key: z, value: z}]"))
	assert.Equal(t, "b z", e.Field(webRef, "..tolerations[*].value"))
}

func TestEachWayOutOfAConflictOverAnAlternativeField(t *testing.T) {
	t.Parallel()
	const variable = `.spec.template.spec.containers[name="web"].env[name="A"]`
	for flag, want := range map[string]string{
		"--ssa-force":                   "ours",
		"--ssa-yield-field=" + variable: "",
		"--ssa-yield-field=" + variable + ".valueFrom.secretKeyRef": "",
	} {
		t.Run(flag, func(t *testing.T) {
			e := NewSSA(t)
			web := webWith("env: [{name: A, value: ours}]") + Secret("s", "A", "x")
			e.Deploy(web, skipWait)
			e.Kubectl("set", "env", webRef, "--from", "secret/s")
			assert.Contains(t, e.DeployFails(web).Stderr, variable+".valueFrom.secretKeyRef")
			e.settles(web, flag)
			assert.Equal(t, want, e.Field(webRef, "..env[0].value"))

			e.Kubectl("set", "env", webRef, "A-")
			e.settles(web, flag)
			assert.Equal(t, "ours", e.Field(webRef, "..env[0].value"))
		})
	}
}

func TestARemoveRuleActsAfterTheCreation(t *testing.T) {
	e := NewClientSide(t)
	app := ConfigMap("a", "boot", "x", "k", "v") + kappConfig("rebaseRules: [{path: [data, boot], type: remove, resourceMatchers: [{allMatcher: {}}]}]")
	e.Deploy(app)
	e.Deploy(app)
	assert.JSONEq(t, `{"k": "v"}`, e.Field("configmap/a", ".data"))
}

func TestAYieldDropsNoNewField(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(webWith("resources: {requests: {memory: 100Mi}}"), skipWait)
	e.Kubectl("set", "resources", webRef, "--requests", "memory=1Gi")
	limited := webWith("resources: {requests: {memory: 100Mi}, limits: {memory: 512Mi}}")
	assert.Contains(t, e.DeployFails(limited, "--ssa-yield-field", `.spec.template.spec.containers[name="web"].resources.requests`).Stderr, "memory limit")
}

func TestASelectorMayNameADefault(t *testing.T) {
	e := New(t)
	policy := func(port int) Manifest {
		return Object("networking.k8s.io/v1", "NetworkPolicy", "p").With("spec: {podSelector: {}, ingress: [{ports: [{port: %d}]}]}", port).
			Annotate("deployer/create-only-fields", `.spec.ingress[0].ports[protocol="TCP"].port`)
	}
	e.Deploy(policy(80))
	e.Deploy(policy(81))
	assert.Equal(t, "80", e.Field("networkpolicy/p", "..port"))
}

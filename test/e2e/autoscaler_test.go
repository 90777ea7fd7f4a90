package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSavedPlanHoldsWhileFieldsThatItDoesNotWriteMove(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(Deployment("web", "web:1")+Deployment("old", "old:1"), skipWait)
	e.Diff(Deployment("web", "web:2").Annotate("team", "a"), "--out", "app.plan")
	e.Scale("autoscaler", "deployment/web", 3)
	e.Scale("autoscaler", "deployment/old", 2)
	e.Patch("operator", "deployment/web", "metadata: {annotations: {seen: x}}")

	assert.Contains(t, e.Run("diff", "--plan", "app.plan").Stderr, "still applies")
	e.Run(append(applySavedPlan, skipWait)...)
	assert.Equal(t, "3 web:2", e.Field("deployment/web", ".spec.replicas")+" "+e.Field("deployment/web", ".spec.template.spec.containers[0].image"))
}

func TestAYieldKeepsAValueThatNobodyOwns(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(Deployment("web", "web:1"), skipWait)
	e.Scale("kubectl", "deployment/web", 4)
	assert.Empty(t, e.Managers("deployment/web", ".spec.replicas"))
	yielding := webOf("web:2", 2).Annotate("deployer/yield-fields", ".spec.replicas")
	e.Deploy(yielding, skipWait)
	assert.Equal(t, "4", e.Field("deployment/web", ".spec.replicas"))
	e.NoDiff(yielding, skipWait)
}

func TestARollbackKeepsALaterYield(t *testing.T) {
	t.Parallel()
	const rule = "---\napiVersion: deployer/v1\nkind: Config\nfieldRules: [{path: .data.n, policy: yield, resourceMatchers: [{allMatcher: {}}]}]\n"
	first, second := ConfigMap("a", "n", "1", "v", "1"), ConfigMap("a", "n", "1", "v", "2")
	for name, later := range map[string]struct {
		input Manifest
		flags []string
	}{
		"annotation": {input: second.Annotate("deployer/yield-fields", ".data.n")},
		"Config":     {input: second + rule},
		"flag":       {second, []string{"--ssa-yield-field", ".data.n"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(first)
			e.Patch("autoscaler", "configmap/a", "data: {'n': '5'}")
			failing := later.input + Job("fails", "job:1").Pods(Failed)
			assert.Contains(t, e.DeployFails(failing, append(later.flags, "--rollback-on-failure")...).Stderr, "Rolled back to revision 1")
			assert.JSONEq(t, `{"n": "5", "v": "1"}`, e.Field("configmap/a", ".data"))

			e.Deploy(later.input, later.flags...)
			e.Run("rollback", "-a", e.App, "--to", "1", "-y")
			assert.JSONEq(t, `{"n": "5", "v": "1"}`, e.Field("configmap/a", ".data"))
			e.Run("diff", "-a", e.App, "--exit-code")
		})
	}
}

func TestAnIgnoredValueMakesNoRevision(t *testing.T) {
	e := New(t)
	app := func(password string) Manifest {
		return Secret("db", "password", password).Annotate("deployer/create-only-fields", ".stringData.password") +
			ConfigMap("hook").Annotate("helm.sh/hook", "pre-upgrade")
	}
	e.Deploy(app("first"))
	assert.Empty(t, e.Record(func() { e.Deploy(app("second")) }).Writes())
	assert.Equal(t, []string{"1 succeeded"}, revisionsOf(e))
}

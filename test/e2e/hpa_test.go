package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func autoscalerOf(apiVersion, kind, name string) Manifest {
	return Object("autoscaling/v2", "HorizontalPodAutoscaler", name).
		With("spec: {maxReplicas: 10, scaleTargetRef: {apiVersion: %s, kind: %s, name: %s}}", apiVersion, kind, name)
}

var webAutoscaler = autoscalerOf("apps/v1", "Deployment", "web")

func TestAnAutoscalerKeepsItsReplicas(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, later, foreign Manifest }{
		"in the app":          {first: webAutoscaler, later: webAutoscaler},
		"about to be created": {later: webAutoscaler},
		"somebody else's":     {foreign: webAutoscaler},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(webOf("web:1", 2)+c.first, skipWait)
			if c.foreign != "" {
				e.Create("keda", c.foreign)
			}
			e.Scale("autoscaler", webRef, 6)
			e.Deploy(webOf("web:2", 2)+c.later, skipWait)
			e.Deploy(webOf("web:3", 3)+c.later, skipWait)
			assert.Equal(t, "6", e.Field(webRef, ".spec.replicas"))
			e.Scale("autoscaler", webRef, 3)
			assert.Empty(t, e.foretell(webOf("web:3", 3)+c.later))

			e.Run("rollback", "-a", e.App, "-y", skipWait)
			assert.Equal(t, "3 web:2", e.Field(webRef, ".spec.replicas")+" "+e.Field(webRef, webImage))
			e.Deploy(Deployment("web", "web:4")+c.later, skipWait)
			assert.Equal(t, "3", e.Field(webRef, ".spec.replicas"))
		})
	}
}

func TestAnAutoscalerMayActBetweenThePlanAndTheWrite(t *testing.T) {
	e := New(t)
	e.Deploy(webOf("web:1", 2)+webAutoscaler, skipWait)
	e.interrupted(func() { e.Scale("autoscaler", webRef, 6) }).Deploy(webOf("web:2", 2)+webAutoscaler, skipWait)
	e.Diff(webOf("web:3", 2)+webAutoscaler, "--out", "app.plan")
	e.Scale("autoscaler", webRef, 4)
	e.Run(append(applySavedPlan, skipWait)...)
	assert.Equal(t, "4 web:3", e.Field(webRef, ".spec.replicas")+" "+e.Field(webRef, webImage))
}

func TestTheManifestsReplicasHoldWhereNoAutoscalerActs(t *testing.T) {
	e := New(t)
	replicasAfter := func(m Manifest, flags ...string) string {
		e.Deploy(m, append(flags, skipWait)...)
		return e.Field(webRef, ".spec.replicas")
	}
	assert.Equal(t, "0", replicasAfter(webOf("web:1", 0)+webAutoscaler))
	assert.Equal(t, "2", replicasAfter(webOf("web:1", 2)+webAutoscaler), "an autoscaler never starts a stopped workload")
	assert.Equal(t, "2", replicasAfter(webOf("web:1", 1)+webAutoscaler))
	assert.Equal(t, "3", replicasAfter(webOf("web:1", 3)+webAutoscaler, "--ssa-force-field", ".spec.replicas"))
	e.Scale("autoscaler", webRef, 6)
	assert.Equal(t, "3", replicasAfter(webOf("web:1", 3)), "the autoscaler is pruned")
	assert.Empty(t, e.foretell(webOf("web:1", 3)))
}

func TestAnAutoscalerKeepsTheReplicasOfACustomKind(t *testing.T) {
	e := New(t)
	crd := CRD("Widget").With(`spec: {versions: [{name: v1, served: true, storage: true,
		subresources: {scale: {specReplicasPath: .spec.pool.size, statusReplicasPath: .status.size}},
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}`)
	app := func(version string) Manifest {
		return crd + widgetOf("pool: {size: 2, version: "+version+"}") + autoscalerOf("$GROUP/v1", "Widget", "w")
	}
	e.Deploy(app("a"), skipWait)
	e.Scale("autoscaler", widgetRef, 6)
	e.Deploy(app("b"), skipWait)
	assert.JSONEq(t, `{"size": 6, "version": "b"}`, e.Field(widgetRef, ".spec.pool"))
}

func TestKappKnowsNothingOfOtherManagers(t *testing.T) {
	e := NewPlain(t).AsKapp()
	e.Deploy(webOf("web:1", 2)+webAutoscaler, skipWait)
	e.Scale("autoscaler", webRef, 6)
	e.Deploy(webOf("web:2", 2)+webAutoscaler, skipWait)
	assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))
}

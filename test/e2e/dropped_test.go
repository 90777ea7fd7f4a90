package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatLeavesTheManifestLeavesTheObject(t *testing.T) {
	t.Parallel()
	ingress := Object("networking.k8s.io/v1", "Ingress", "a").With("spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}")
	account := Object("v1", "ServiceAccount", "a")
	for name, c := range map[string]struct {
		after    Manifest
		declared string
		ref      string
		path     []string
	}{
		"a finalizer":      {ConfigMap("a"), "metadata: {finalizers: [example.com/keep]}", "configmap/a", []string{"metadata", "finalizers"}},
		"an ingress class": {ingress, "spec: {ingressClassName: nginx}", "ingress/a", []string{"spec", "ingressClassName"}},
		"a token":          {account, "secrets: [{name: a-token-x}]", "serviceaccount/a", []string{"secrets"}},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(c.after.With("%s", c.declared), skipWait)
			e.settles(c.after)
			assert.False(t, hasField(e.Get(c.ref), c.path...))
		})
	}
}

func TestAFinalizerThatSomebodyElseAddedStays(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a").With("metadata: {finalizers: [example.com/ours]}"))
	e.Apply("operator", ConfigMap("a").With("metadata: {finalizers: [example.com/theirs]}"))
	e.settles(ConfigMap("a"))
	assert.Equal(t, []string{"example.com/theirs"}, e.Get("configmap/a").GetFinalizers())
	e.Apply("operator", ConfigMap("a"))
}

func TestAServiceStopsBeingHeadlessOnlyByAReplacement(t *testing.T) {
	e := New(t)
	e.Deploy(Service("a").With("spec: {clusterIP: None}"))
	assert.Contains(t, e.DeployFails(Service("a")).Stderr, ".spec.clusterIP")
	e.settles(Service("a"), "--replace-immutable")
	assert.NotEqual(t, "None", e.Field("service/a", ".spec.clusterIP"))
}

func TestANewVersionKeepsACreateOnlyKey(t *testing.T) {
	e := New(t)
	secret := func(password, other string) Manifest {
		return Secret("a", "password", password, "other", other).Annotate(kappKey+"versioned", "").Annotate("deployer/create-only-fields", ".data.password")
	}
	e.Deploy(secret("first", "1"))
	e.settles(secret("second", "2"))
	assert.Equal(t, e.Field("secret/a-ver-1", ".data.password"), e.Field("secret/a-ver-2", ".data.password"))
	assert.NotEqual(t, e.Field("secret/a-ver-1", ".data.other"), e.Field("secret/a-ver-2", ".data.other"))
}

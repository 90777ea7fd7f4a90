package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGeneratedConfigMapRollsItsUsers(t *testing.T) {
	e := NewPlain(t)
	e.File("overlay/web.yaml", Deployment("web", "web:1").With("spec: {template: {spec: {containers: [{name: web, image: 'web:1', envFrom: [{configMapRef: {name: settings}}]}]}}}"))
	deploy := func(level string) (used string) {
		e.File("overlay/kustomization.yaml", Manifest("resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [level="+level+"]}]"))
		e.Run("deploy", "-a", e.App, "-k", "overlay", "-y")
		return e.Field("deployment/web", "..configMapRef.name")
	}
	first := deploy("info")
	assert.Equal(t, "ssa", e.Field("configmap/$APP", ".metadata.annotations.deployer/mode"))
	assert.Empty(t, e.Record(func() { deploy("info") }).Writes())

	second := deploy("debug")
	assert.NotEqual(t, first, second)
	assert.Equal(t, []string{second}, e.membersOf("configmap"))
	assert.Contains(t, e.Fail("diff", "-a", e.App, "-k", "overlay", "--chart", "overlay").Stderr, "either --chart or --kustomize")
	assert.Contains(t, e.Fail("diff", "-a", e.App, "-k", "overlay", "-k", "other").Stderr, "an app has only one")
}

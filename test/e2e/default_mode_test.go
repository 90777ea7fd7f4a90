package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANewAppStartsInSSAModeAndAnExistingOneKeepsItsMode(t *testing.T) {
	e := NewPlain(t)
	for name, c := range map[string]struct {
		first *Env
		flags []string
		want  string
	}{
		"default":  {e, nil, "ssa"},
		"asked":    {e, []string{"--ssa=false"}, "last-applied"},
		"kapp":     {e.AsKapp(), nil, "last-applied"},
		"labelled": {e.AsKapp(), nil, "last-applied"},
	} {
		app := name
		if name == "labelled" {
			app = "label:team=$ID"
		}
		c.first.WithApp(app).Deploy(ConfigMap(name+"-data", "k", "1"), c.flags...)
		assert.Contains(t, e.WithApp(app).Deploy(ConfigMap(name+"-data", "k", "2")).Output(), c.want+" mode", name)
	}
}

func TestADeployKeepsWhatAnAutoscalerAndAnOperatorSet(t *testing.T) {
	e := NewPlain(t)
	app := func(version string) Manifest {
		return Deployment("web", "web:"+version) + Secret("db", "ours", version)
	}
	e.Deploy(app("1"), skipWait)
	e.Scale("autoscaler", webRef, 6)
	e.Patch("operator", "secret/db", "stringData: {theirs: x}")
	for _, version := range []string{"1", "2"} {
		e.Deploy(app(version), skipWait)
		assert.Equal(t, "6", e.Field(webRef, ".spec.replicas"))
		assert.Equal(t, "eA==", e.Field("secret/db", ".data.theirs"))
	}
}

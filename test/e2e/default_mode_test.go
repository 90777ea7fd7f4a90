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

func TestALastAppliedAppOverwritesOthersFieldsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--ssa": "6 c2VjcmV0LXZhbHVl", "--ssa=false": "1 "} {
		t.Run(flag, func(t *testing.T) {
			e := NewPlain(t)
			app := Deployment("web", "web:1") + Secret("db", "ours", "1")
			e.AsKapp().Deploy(app, skipWait)
			e.Scale("autoscaler", webRef, 6)
			e.Apply("operator", Secret("db", "theirs", "secret-value"))
			var refused Result
			assert.Empty(t, e.Record(func() { refused = e.DeployFails(app) }).Writes())
			for _, text := range []string{".spec.replicas would be", ".data.theirs would be removed (managed by operator)", "pass --ssa once", "pass --ssa=false"} {
				assert.Contains(t, refused.Stderr, text)
			}
			assert.NotContains(t, refused.Output(), "c2VjcmV0LXZhbHVl")
			e.Deploy(app, flag, skipWait)
			assert.Equal(t, want, e.Field(webRef, ".spec.replicas")+" "+e.Field("secret/db", ".data.theirs"))
		})
	}
}

func TestEditsOfALastAppliedAppGoWithConsent(t *testing.T) {
	e := NewPlain(t)
	app := ConfigMap("a", "k", "ours")
	e.Deploy(app, "--ssa=false")
	e.Patch("kubectl-edit", "configmap/a", "data: {k: edited, added: x}")
	assert.Contains(t, e.DeployFails(app).Stderr, ".data.k would be reset (managed by kubectl-edit)")
	e.Deploy(app, "--revert-edits")
	e.Patch("operator", "configmap/a", "data: {k: theirs}")
	e.DeployFails(app, "--revert-edits")
	e.Deploy(app, "--ssa-force-field", ".data.k")

	e.Deploy(Deployment("web", "web:1"), skipWait)
	late := e.interrupted(func() { e.Patch("operator", webRef, "metadata: {labels: {late: x}}") })
	assert.Contains(t, late.DeployFails(Deployment("web", "web:2")).Stderr, ".metadata.labels.late is now managed by operator")
	assert.Equal(t, "x", e.Field(webRef, ".metadata.labels.late"))
}

func TestALastAppliedAppIsNotRefusedForItsOwnFields(t *testing.T) {
	e := NewPlain(t)
	kinds, _ := menagerie()
	probed := func(probe string) Manifest {
		return Deployment("probed", "app:1").With("spec: {template: {spec: {containers: [{name: probed, image: 'app:1', livenessProbe: {%s: {port: 80}}}]}}}", probe)
	}
	first := (kinds + probed("httpGet") + Secret("dropping", "a", "1", "b", "1")).Label("old", "x")
	e.Kubectl("apply", "-f", e.File("crd.yaml", CRD("Widget")))
	e.AwaitField("crd/widgets.$GROUP", `.status.conditions[?(@.type=="Established")].status`, "True")
	e.Kubectl("apply", "-f", e.File("old.yaml", first))
	e.awaitMenagerie()
	e.Deploy(ConfigMap("start"), "--ssa=false")

	e.Deploy(first, "--adopt", skipWait)
	e.Run("restart", "-a", e.App, "-y", skipWait)
	e.Deploy(kinds+probed("tcpSocket")+Secret("dropping", "a", "2"), skipWait)
	assert.JSONEq(t, `{"a": "Mg=="}`, e.Field("secret/dropping", ".data"))
	e.restore("secret/dropping")
	e.Run("rollback", "-a", e.App, "-y", skipWait)
	assert.Equal(t, "last-applied", e.Field("configmap/$APP", ".metadata.annotations.deployer/mode"))
}

func TestARebaseOverlayKeepsALiveValueInEveryMode(t *testing.T) {
	e := New(t)
	app := func(value string) Manifest {
		return ConfigMap("a", "once", value, "always", value) + YAML(`
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
rebaseRules:
- resourceMatchers: [{allMatcher: {}}]
  ytt:
    overlayContractV1:
      overlay.yml: |
        #@ load("@ytt:data", "data")
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.all
        ---
        data:
          once: #@ data.values.existing.data.once
`)
	}
	e.Deploy(app("first"))
	e.settles(app("second"))
	assert.JSONEq(t, `{"once": "first", "always": "second"}`, e.Field("configmap/a", ".data"))
}

func TestASwitchToSSAKeepsWhatKubectlAppliedSince(t *testing.T) {
	e := NewPlain(t)
	e.Kubectl("apply", "-f", e.File("old.yaml", ConfigMap("a", "keep", "1", "drop", "1")))
	e.Deploy(ConfigMap("a", "keep", "1", "drop", "1"), "--adopt", "--ssa=false")
	e.Kubectl("apply", "-f", e.File("edit.yaml", ConfigMap("a", "added", "1")))
	assert.Contains(t, e.DeployFails(ConfigMap("a", "keep", "2")).Stderr, ".data.added would be removed")
	e.settles(ConfigMap("a", "keep", "2"), "--ssa")
	assert.JSONEq(t, `{"keep": "2", "added": "1"}`, e.Field("configmap/a", ".data"))
}

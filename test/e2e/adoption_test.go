package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// adoptedApp is an app before and after it has dropped some fields.
func adoptedApp() (before, after Manifest) {
	after = Deployment("web", "web:1") + Service("web") + ConfigMap("settings", "kept", "1") + Secret("login", "kept", "1")
	before = Deployment("web", "web:1").With("spec: {minReadySeconds: 0, progressDeadlineSeconds: 77}").Label("dropped", "1") +
		Service("web").Annotate("dropped", "1") + ConfigMap("settings", "kept", "1", "dropped", "1") + Secret("login", "kept", "1", "dropped", "1")
	return before, after
}

// checkAdopted deploys the app's later manifest, and checks that this only drops the fields.
func (e *Env) checkAdopted(pods []string, flags ...string) Result {
	e.t.Helper()
	_, after := adoptedApp()
	address := e.Field("service/web", ".spec.clusterIP")
	result := e.Deploy(after, flags...)
	assert.Equal(e.t, pods, e.runningPods())
	assert.Equal(e.t, address, e.Field("service/web", ".spec.clusterIP"))
	assert.Len(e.t, e.servedPods("web"), 1)
	assert.Equal(e.t, "600", e.Field("deployment/web", ".spec.progressDeadlineSeconds"))
	for _, ref := range []string{"deployment/web", "service/web", "configmap/settings", "secret/login"} {
		o := e.Get(ref)
		o.SetManagedFields(nil)
		assert.NotContains(e.t, string(must(o.MarshalJSON())), "dropped", ref)
		assert.Equal(e.t, e.kappSpec(e.App).LabelValue, o.GetLabels()[kappKey+"app"], ref)
	}
	e.NoDiff(after)
	return result
}

func TestAdoptFromOtherTools(t *testing.T) {
	t.Parallel()
	for tool, install := range map[string]func(*Env, Manifest){
		"kubectl apply":               func(e *Env, m Manifest) { e.WithStdin(m).Kubectl("apply", "-f", "-") },
		"kubectl apply --server-side": func(e *Env, m Manifest) { e.WithStdin(m).Kubectl("apply", "--server-side", "-f", "-") },
		"helm":                        func(e *Env, m Manifest) { e.Helm("install", "shop", e.Chart(m)) },
	} {
		t.Run(tool, func(t *testing.T) {
			e := New(t)
			before, after := adoptedApp()
			install(e, before)
			pods := e.runningPods()
			refusal := e.DeployFails(after).Stderr
			for _, text := range []string{"deployment/web", "service/web", "configmap/settings", "secret/login", "--adopt"} {
				assert.Contains(t, refusal, text)
			}
			assert.Regexp(t, `- +dropped: "1"`, e.Diff(after, "--adopt").Stdout)
			result := e.checkAdopted(pods, "--adopt")
			if tool == "helm" {
				assert.Contains(t, result.Stderr, "kubectl delete secret -n "+e.NS+" -l owner=helm,name=shop")
				e.Kubectl("delete", "secret", "-n", e.NS, "-l", "owner=helm,name=shop")
				assert.Empty(t, e.Helm("list", "-q").Stdout)
			}
			e.Deploy(Deployment("web", "web:2"))
			assert.False(t, e.Exists("secret/login"))
		})
		t.Run(tool+", dropping fields later, as kapp", func(t *testing.T) {
			e := New(t).AsKapp()
			before, _ := adoptedApp()
			install(e, before)
			pods := e.runningPods()
			e.Deploy(before)
			e.checkAdopted(pods)
		})
	}
}

func TestAdoptFromAnotherApp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ from, to string }{{"false", "false"}, {"true", "false"}, {"false", "true"}, {"true", "true"}} {
		t.Run("scoped "+c.from+" to "+c.to, func(t *testing.T) {
			e := New(t)
			before, after := adoptedApp()
			old := e.WithApp("old")
			old.Deploy(before+ConfigMap("stays"), "--default-label-scoping-rules="+c.from)
			pods := e.runningPods()
			assert.Contains(t, e.DeployFails(after, "--adopt", "--adopt-from", "another").Stderr, "--adopt-from old")
			e.checkAdopted(pods, "--adopt-from", "$NS/old", "--default-label-scoping-rules="+c.to)

			old.Delete()
			assert.Equal(t, []string{"settings"}, e.membersOf("configmap"))
			assert.Equal(t, pods, e.runningPods())

			// A new Service finds the old pods, and the old Service finds new ones.
			after += Service("web").With("metadata: {name: second}")
			e.Deploy(after)
			assert.Len(t, e.servedPods("second"), 1)
			e.Remove("deployment/web")
			e.Eventually("the pods to go", func() bool { return len(e.Names("pod")) == 0 })
			e.Deploy(after)
			assert.Len(t, e.servedPods("web"), 1)
		})
	}
}

func TestDeleteOrphanLeavesTheAppRunning(t *testing.T) {
	e := New(t)
	before, _ := adoptedApp()
	e.AsKapp().Deploy(before)
	pods := e.runningPods()
	e.Delete("--orphan")
	assert.Equal(t, []string{"settings"}, e.Names("configmap"))
	assert.Equal(t, []string{"login"}, e.Names("secret"))
	assert.Empty(t, e.membersOf("deployment"))
	assert.Equal(t, pods, e.runningPods())
	e.WithApp("next").checkAdopted(pods, "--adopt")
}

func TestAdoptedVersionedObjectsKeepTheirNumbers(t *testing.T) {
	t.Parallel()
	app := func(colour string) Manifest {
		return Deployment("web", "web:1").With(versionedUser) +
			ConfigMap("settings", "colour", colour).With("immutable: true").kappFlag("versioned") + Secret("login", "password", "one").kappFlag("versioned")
	}
	for _, flag := range []string{"--adopt-from=old", "--adopt"} {
		for colour, want := range map[string]string{"green": "settings-ver-2", "blue": "settings-ver-3"} {
			t.Run(flag+" "+colour, func(t *testing.T) {
				e := New(t)
				old := e.WithApp("old")
				old.Deploy(app("red"), skipWait)
				old.Deploy(app("green"), skipWait)
				if flag == "--adopt" {
					assert.Contains(t, e.DeployFails(ConfigMap("settings", "colour", "pink").kappFlag("versioned"), flag).Stderr, "different app")
					old.Delete("--orphan")
				}
				e.settles(app(colour), flag)
				assert.Equal(t, want+" login-ver-1", e.Field(webRef, "..configMapRef.name")+" "+e.Field(webRef, "..secretName"))
				assert.Equal(t, e.Get(webRef).GetLabels()[kappKey+"app"], e.Get("configmap/" + want).GetLabels()[kappKey+"app"])
				assert.Equal(t, "green", e.Field("configmap/settings-ver-2", ".data.colour"))
			})
		}
	}
}

package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	webRef       = "deployment/web"
	webImagePath = `.spec.template.spec.containers[name="web"].image`
	webImage     = ".spec.template.spec.containers[0].image"
	skipWait     = "--wait=false"
)

func webOf(image string, replicas int) Manifest {
	return Deployment("web", image).With("spec: {replicas: %d}", replicas)
}

// webWith is a Deployment whose container has more fields.
func webWith(fields string) Manifest {
	return Deployment("web", "").With("spec: {template: {spec: {containers: [{name: web, image: 'web:1', %s}]}}}", fields)
}

// widgetCRD defines Widget with a schema for its spec.
func widgetCRD(spec string) Manifest {
	return CRD("Widget").With("spec: {versions: [%s]}", widgetVersion("v1", true, spec))
}

func widgetVersion(name string, storage bool, spec string) string {
	return strings.NewReplacer("NAME", name, "STORAGE", string(must(json.Marshal(storage))), "SPEC", spec).Replace(
		`{name: NAME, served: true, storage: STORAGE, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
			status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, properties: {SPEC}}}}}}`)
}

const (
	widgetRef   = "widget.$GROUP/w"
	widgetItems = `items: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}}`
)

func widgetOf(spec string) Manifest { return Custom("Widget", "w").With("spec: {%s}", spec) }

// foretold is a change as `diff -o json` reports it.
type foretold struct {
	Kind, Name, Op, Accuracy, Diff string
	OwnershipOnly                  bool
	Conflicts                      []struct {
		Field  string
		Forced bool
	}
}

// foretell returns the changes of a diff by kind and name, such as "ConfigMap/a".
func (e *Env) foretell(m Manifest, flags ...string) map[string]foretold {
	e.t.Helper()
	changes := map[string]foretold{}
	for _, change := range foretoldIn(e.t, e.Diff(m, append(flags, "-o", "json")...)) {
		changes[change.Kind+"/"+change.Name] = change
	}
	return changes
}

// foretoldIn returns the changes of a plan in JSON, without those that only wait.
func foretoldIn(t require.TestingT, result Result) []foretold {
	var plan struct{ Changes []foretold }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &plan))
	return slices.DeleteFunc(plan.Changes, func(c foretold) bool { return c.Op == "noop" })
}

// settles deploys a manifest, after which no change may be left, not even of ownership.
func (e *Env) settles(m Manifest, flags ...string) {
	e.t.Helper()
	e.Deploy(m, append(flags, skipWait)...)
	require.Empty(e.t, e.foretell(m, append(flags, "--dry-run-all")...))
}

// interrupted runs an action once, just before the first real write to a Deployment.
func (e *Env) interrupted(action func()) *Env {
	var once sync.Once
	return e.Proxy(func(c *Call) {
		if c.Write > 0 && strings.Contains(c.URL.Path, "/deployments/") {
			once.Do(action)
		}
	})
}

func TestConflictsAreAllReportedBeforeAnyWrite(t *testing.T) {
	e := NewSSA(t)
	labelled := ConfigMap("a", "app.conf", "ours").Label("app.kubernetes.io/name", "ours")
	app := labelled + Secret("s", "key", "our-secret") + webWith("ports: [{containerPort: 80, name: ours}]")
	e.Deploy(app, skipWait)
	e.Patch("editor", "configmap/a", "{data: {app.conf: theirs}, metadata: {labels: {app.kubernetes.io/name: theirs}}}")
	e.Patch("vault", "secret/s", "stringData: {key: their-secret}")
	e.Apply("mesh", webWith("ports: [{containerPort: 80, name: theirs}]"))

	var report string
	requests := e.Record(func() { report = e.DeployFails(app+ConfigMap("new"), "-c").Output() })
	assert.Empty(t, requests.Writes())
	port := `.spec.template.spec.containers[name="web"].ports[containerPort=80,protocol="TCP"].name`
	for _, text := range []string{
		"app.yaml:", "conflict on .data.app.conf", `"theirs" (managed by editor)`, `"ours"`, "(managed by vault)", "deployer/force-fields",
		"--ssa-yield-field .metadata.labels.app.kubernetes.io/name", "--ssa-force-field '" + port + "'", "deployer/create-only-fields",
	} {
		assert.Contains(t, report, text)
	}
	assert.Regexp(t, `editor.*\.data\.app\.conf|\.data\.app\.conf.*editor`, e.Run("inspect", "-a", e.App, "--owners").Stdout)
	assert.Equal(t, 2, e.Diff(app).Code, "a diff shows a conflict as a change")

	e.DeployFails(app, "--ssa-force-field", ".data.app", "--ssa-force-field", ".data.key", "--ssa-force-field", ".spec", "--ssa-force-field", ".metadata")
	e.settles(app, "--ssa-force-field", ".data", "--ssa-force-field", port, "--ssa-yield-field", ".metadata.labels.app.kubernetes.io/name")
	assert.Equal(t, "ours", e.Field("configmap/a", `.data.app\.conf`))
	assert.Equal(t, "theirs", e.Get("configmap/a").GetLabels()["app.kubernetes.io/name"])
	assert.Equal(t, []string{"deployer"}, e.Managers(webRef, port))
}

func TestOneWriteTakesTheImageAndLeavesTheReplicas(t *testing.T) {
	t.Parallel()
	rules := YAML(`
apiVersion: deployer/v1
kind: Config
fieldRules:
  - {path: .spec, policy: force, resourceMatchers: [{allMatcher: {}}]}
  - {path: .spec.replicas, policy: yield, managers: [autoscaler], resourceMatchers: [{allMatcher: {}}]}`)
	web := webOf("web:1", 2)
	for name, policy := range map[string]struct {
		app   Manifest
		flags []string
	}{
		"flags":       {web, []string{"--ssa-force-field", webImagePath, "--ssa-yield-field", ".spec.replicas"}},
		"narrower":    {web, []string{"--ssa-force", "--ssa-yield-field", ".spec.replicas"}},
		"annotations": {web.Annotate("deployer/force-fields", ".spec.template.spec.containers[*].image").Annotate("deployer/yield-fields", ".spec.replicas"), nil},
		"config":      {web + rules, nil},
	} {
		t.Run(name, func(t *testing.T) {
			e := NewSSA(t)
			e.Deploy(policy.app, policy.flags...)
			e.SetImage("editor", webRef, "web", "web:hotfix")
			e.Scale("autoscaler", webRef, 3)
			requests := e.Record(func() { e.settles(policy.app, policy.flags...) })
			assert.Len(t, requests.Writes().To("deployments").Where(succeededRequest), 1)
			assert.Equal(t, "web:1", e.Field(webRef, webImage))
			assert.Equal(t, "3", e.Field(webRef, ".spec.replicas"))
			assert.Equal(t, []string{"autoscaler"}, e.Managers(webRef, ".spec.replicas"))
		})
	}
}

func TestAFailRuleHoldsAgainstForce(t *testing.T) {
	e := NewSSA(t)
	app := ConfigMap("a", "k", "ours") + YAML("{apiVersion: deployer/v1, kind: Config, fieldRules: [{path: .data.k, policy: fail, resourceMatchers: [{allMatcher: {}}]}]}")
	e.Deploy(app)
	e.Patch("editor", "configmap/a", "data: {k: theirs}")
	assert.Contains(t, e.DeployFails(app, "--ssa-force").Stderr, "conflict on .data.k")
}

func TestForceTakesOnlyWhatWasReviewed(t *testing.T) {
	e := NewSSA(t)
	app := webOf("web:1", 1)
	e.Deploy(app, skipWait)
	e.SetImage("editor", webRef, "web", "web:hotfix")

	late := e.interrupted(func() { e.Scale("autoscaler", webRef, 2) }).DeployFails(app, "--ssa-force")
	assert.Contains(t, late.Stderr, ".spec.replicas is now managed by autoscaler")
	assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))

	e.interrupted(func() { e.Remove(webRef) }).DeployFails(app, "--ssa-force")
	assert.False(t, e.Exists(webRef), "a deleted object must stay deleted")
}

func TestALateConflictIsNotRetried(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(webOf("web:1", 1), skipWait)
	late := e.interrupted(func() { e.SetImage("editor", webRef, "web", "web:hotfix") })
	requests := late.Record(func() { assert.Contains(t, late.DeployFails(webOf("web:2", 1)).Stderr, "editor") })
	assert.Len(t, requests.Writes().To("deployments"), 1)
	assert.Equal(t, "web:hotfix", e.Field(webRef, webImage))
}

func TestAStatusWriteBeforeTheUpdateStopsNothing(t *testing.T) {
	e := New(t)
	e.Deploy(webOf("web:1", 1))
	var flags []string
	if SSA {
		e.SetImage("editor", webRef, "web", "web:hotfix")
		flags = []string{"--ssa-force"}
	}
	e.interrupted(func() { e.Patch("controller", webRef, "status: {collisionCount: 7}", "status") }).Deploy(webOf("web:2", 1), flags...)
	assert.Equal(t, "web:2", e.Field(webRef, webImage))
}

func TestForcedReplicasAreOursAgain(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(webOf("web:1", 1), skipWait)
	e.Kubectl("scale", webRef, "--replicas=3")
	e.settles(webOf("web:1", 1), "--ssa-force")
	assert.Equal(t, "1", e.Field(webRef, ".spec.replicas"))
	e.settles(webOf("web:1", 2))
	assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))
}

func TestYieldSetsAFieldThatNobodyElseManages(t *testing.T) {
	e := NewSSA(t)
	yielding := func(value string) Manifest {
		return ConfigMap("a", "k", value).Annotate("deployer/yield-fields", ".data.k")
	}
	e.Deploy(yielding("1"))
	e.settles(yielding("2"))
	assert.Equal(t, "2", e.Field("configmap/a", ".data.k"))
	e.Apply("twin", ConfigMap("a", "k", "2"))
	e.settles(yielding("3"))
	assert.Equal(t, "2", e.Field("configmap/a", ".data.k"))
	e.Apply("twin", ConfigMap("a"))
	e.settles(yielding("3"))
	assert.Equal(t, "3", e.Field("configmap/a", ".data.k"))
}

func TestHandedOverReplicasNeverDip(t *testing.T) {
	t.Parallel()
	bare := Deployment("web", "web:1")
	for name, after := range map[string]Manifest{
		"create-only": bare.Annotate("deployer/create-only-fields", ".spec.replicas"),
		"yield":       bare.Annotate("deployer/yield-fields", ".spec.replicas"),
		"no policy":   bare,
	} {
		t.Run(name, func(t *testing.T) {
			e := NewSSA(t)
			e.Deploy(webOf("web:1", 3))
			pods := e.Names("pod")
			e.Webhook("deployments", func(a *Admission) error {
				if a.Object != nil && !a.DryRun && a.Object.Object["spec"].(map[string]any)["replicas"] == int64(1) {
					return errors.New("the replicas dipped")
				}
				return nil
			})
			e.settles(after)
			assert.Equal(t, pods, e.Names("pod"))
			assert.Equal(t, []string{"deployer-released"}, e.Managers(webRef, ".spec.replicas"))
			e.Scale("autoscaler", webRef, 2)
			e.settles(after)
			assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))
		})
	}
}

func TestAReleasedFieldOutlivesItsSiblingsAndCanBeReclaimed(t *testing.T) {
	e := NewSSA(t)
	const cpu = `.spec.template.spec.containers[name="web"].resources.requests.cpu`
	e.settles(webWith("resources: {requests: {cpu: 100m, memory: 1Mi}}").Annotate("deployer/create-only-fields", cpu))
	e.settles(webWith("").Annotate("deployer/create-only-fields", cpu))
	assert.JSONEq(t, `{"cpu": "100m"}`, e.Field(webRef, ".spec.template.spec.containers[0].resources.requests"))
	e.settles(webWith("resources: {requests: {cpu: 200m}}"))
	assert.Equal(t, []string{"deployer"}, e.Managers(webRef, cpu))
}

func TestPoliciesAndRebaseRulesKeepLiveValuesInEveryMode(t *testing.T) {
	e := NewClientSide(t)
	app := ConfigMap("a", "yield", "ours", "once", "ours", "rule", "ours").
		Annotate("deployer/yield-fields", ".data.yield").Annotate("deployer/create-only-fields", ".data.once") +
		YAML("{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, rebaseRules: [{path: [data, rule], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}]}")
	e.Deploy(app)
	e.Patch("editor", "configmap/a", "data: {yield: theirs, once: theirs, rule: theirs}")
	for _, mode := range []string{"--diff-against-last-applied=false", "--ssa", "--ssa=false"} {
		e.settles(app, mode)
		assert.JSONEq(t, `{"yield": "theirs", "once": "theirs", "rule": "theirs"}`, e.Field("configmap/a", ".data"), mode)
	}
}

func TestALeafOfAnAtomicValueIsYielded(t *testing.T) {
	e := New(t)
	crd := widgetCRD("ref: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}")
	plain := func(name string) Manifest { return widgetOf("ref: {apiVersion: v1alpha6, name: " + name + "}") }
	yielding := func(name string) Manifest {
		return crd + plain(name).Annotate("deployer/yield-fields", ".spec.ref.apiVersion")
	}
	e.Deploy(yielding("a"))
	e.Patch("operator", widgetRef, "spec: {ref: {apiVersion: v1alpha7}}")
	if SSA {
		assert.Contains(t, e.DeployFails(crd+plain("a")).Stderr, "conflict on .spec.ref")
	}
	e.NoDiff(yielding("a"))
	for _, name := range []string{"b", "c"} {
		e.settles(yielding(name))
		assert.JSONEq(t, `{"apiVersion": "v1alpha7", "name": "`+name+`"}`, e.Field(widgetRef, ".spec.ref"))
	}
	if SSA {
		e.Patch("editor", widgetRef, "spec: {ref: {name: theirs}}")
		assert.Contains(t, e.DeployFails(yielding("d")).Stderr, "conflict on .spec.ref")
	}
}

func TestRemovingAListItemShowsOthersFieldsInIt(t *testing.T) {
	e := NewSSA(t)
	two := Deployment("web", "").With("spec: {template: {spec: {containers: [{name: web, image: 'web:1'}, {name: log, image: 'log:1'}]}}}")
	e.Deploy(two, skipWait)
	e.Kubectl("set", "env", webRef, "-c", "log", "THEIRS=1")
	assert.Regexp(t, `- .*name: THEIRS`, e.Diff(webWith("")).Stdout)
	e.settles(webWith(""))
	assert.Equal(t, "web", e.Field(webRef, ".spec.template.spec.containers[*].name"))
}

func TestAWebhookInjectsASidecarAndGuardsAField(t *testing.T) {
	e := New(t)
	containers := []string{"spec", "template", "spec", "containers"}
	e.Webhook("deployments", func(a *Admission) error {
		if a.Object == nil {
			return nil
		}
		if a.Old != nil && a.Old.GetLabels()["tier"] != a.Object.GetLabels()["tier"] {
			return errors.New("no way")
		}
		list, _, _ := unstructured.NestedSlice(a.Object.Object, containers...)
		if len(list) == 1 {
			list = append(list, map[string]any{"name": "proxy", "image": "proxy:1"})
		}
		return unstructured.SetNestedSlice(a.Object.Object, list, containers...)
	})
	e.settles(Deployment("web", "web:1").Label("tier", "a"))
	uid := e.UID(webRef)
	assert.NotRegexp(t, `(?m)^[\s\d]*[-+] .*proxy:1`, e.Diff(Deployment("web", "web:2").Label("tier", "a")).Stdout)
	e.settles(Deployment("web", "web:2").Label("tier", "a"))
	assert.Equal(t, "web:2 proxy:1", e.Field(webRef, ".spec.template.spec.containers[*].image"))

	moved := Deployment("web", "web:3").Label("tier", "b")
	refusal := e.DeployFails(moved).Stderr
	assert.Contains(t, refusal, ".metadata.labels.tier")
	assert.Contains(t, refusal, "no way")
	assert.NotContains(t, refusal, ".image")
	assert.Equal(t, uid, e.UID(webRef))
	e.settles(moved, "--replace-immutable")
	assert.NotEqual(t, uid, e.UID(webRef))
	assert.Equal(t, "web:3 proxy:1", e.Field(webRef, ".spec.template.spec.containers[*].image"))
}

func TestOnlyQuantitiesMayBeSpeltDifferently(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(webWith("resources: {limits: {cpu: 2}}")+ConfigMap("a", "version", "2"), skipWait)
	e.Apply("tuner", webWith("resources: {limits: {cpu: 1}}")+ConfigMap("a", "version", "1"))
	report := e.DeployFails(webWith("resources: {limits: {cpu: 1000m}}") + ConfigMap("a", "version", "1.0")).Stderr
	assert.Contains(t, report, "conflict on .data.version")
	assert.NotContains(t, report, "cpu")
}

func TestAnEditDuringAHandoverIsSeenNextTime(t *testing.T) {
	e := NewSSA(t)
	app := (ConfigMap("a", "once", "1", "k", "ours") + Secret("calm", "once", "1")).Annotate("deployer/create-only-fields", ".data.once")
	var once sync.Once
	e.Proxy(func(c *Call) {
		if c.Write > 0 && strings.HasSuffix(c.URL.Path, "/configmaps/a") {
			c.Act()
			once.Do(func() { e.Patch("editor", "configmap/a", "data: {k: theirs}") })
		}
	}).Deploy(app)
	assert.Empty(t, e.Record(func() { assert.Len(t, e.foretell(app)["ConfigMap/a"].Conflicts, 1) }).DryRuns().To("secrets"))
}

func TestACreateNeverTakesAnObjectThatAppearedSinceThePlan(t *testing.T) {
	e := New(t)
	var once sync.Once
	racing := e.Proxy(func(c *Call) {
		if c.Write > 0 && strings.Contains(c.URL.Path, "/services") {
			once.Do(func() { e.WithApp("other").Deploy(Service("s").Label("by", "other")) })
		}
	})
	assert.Contains(t, racing.DeployFails(Service("s").Label("by", "us")).Stderr, "already exists")
	assert.Equal(t, "other", e.Field("service/s", ".metadata.labels.by"))
}

func TestAWholeListItemIsLeftToOthers(t *testing.T) {
	e := New(t)
	const env = ".spec.template.spec.containers[*].env"
	sharing := func(items string) Manifest {
		return webWith("env: ["+items+"]").Annotate("deployer/yield-fields", env+"[name=THEIRS]\n"+env+"[name=GIVEN]")
	}
	e.Deploy(sharing("{name: GIVEN, value: a}, {name: OURS, value: a}"), skipWait)
	e.Kubectl("set", "env", webRef, "THEIRS=a")
	e.settles(sharing("{name: OURS, value: b}"))
	assert.Equal(t, "GIVEN OURS THEIRS", e.Field(webRef, env+"[*].name"))
	assert.Equal(t, "a b a", e.Field(webRef, env+"[*].value"))
}

func TestACustomResourcesListItemGoesWithOthersFieldsInIt(t *testing.T) {
	e := NewSSA(t)
	crd := widgetCRD(widgetItems)
	e.Deploy(crd + widgetOf("items: [{name: a}, {name: b}]"))
	e.Patch("operator", widgetRef, "spec: {items: [{name: a, value: theirs}, {name: b}]}")
	e.settles(crd + widgetOf("items: [{name: b}]"))
	assert.JSONEq(t, `[{"name": "b"}]`, e.Field(widgetRef, ".spec.items"))
}

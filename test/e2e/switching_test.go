package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/testcluster"
)

func succeededRequest(r testcluster.Request) bool { return r.Status < 300 }

// menagerie is an app of many kinds, each with defaults or fields that controllers fill in.
func menagerie() (Manifest, []string) {
	const rbac = "rbac.authorization.k8s.io/v1"
	workload := func(kind, name string) Manifest { return Deployment(name, "app:1").With("kind: %s", kind) }
	return webWith("resources: {requests: {cpu: 0.5}}, ports: [{containerPort: 80}], env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]").
			With("spec: {template: {spec: {serviceAccountName: sa}}}") +
			workload("StatefulSet", "db").With(`spec: {serviceName: db, volumeClaimTemplates: [{metadata: {name: data},
				spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]}`) +
			workload("DaemonSet", "agent") + Job("job", "app:1") +
			Object("batch/v1", "CronJob", "cron").With(`spec: {schedule: "0 0 1 1 *", jobTemplate: {spec: {template: {spec: {
				restartPolicy: Never, containers: [{name: c, image: "app:1"}]}}}}}`) +
			Object("v1", "ServiceAccount", "sa") +
			Object("v1", "Pod", "pod").With("spec: {serviceAccountName: sa, containers: [{name: c, image: 'app:1'}]}") +
			Service("web").With("spec: {type: NodePort}") + Service("db").With("spec: {clusterIP: None}") +
			Object("v1", "PersistentVolumeClaim", "claim").With("spec: {storageClassName: $ID, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}") +
			Object("v1", "PersistentVolume", "pv-$ID").With("spec: {storageClassName: $ID, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}") +
			Secret("secret", "key", "value") + ConfigMap("config", "key", "value") +
			Object(rbac, "Role", "role").With("rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]") +
			Object(rbac, "RoleBinding", "binding").With("{roleRef: {kind: Role, name: role}, subjects: [{kind: User, name: nobody}]}") +
			idleWebhook("") + widgetCRD("size: {type: integer, default: 3}, name: {type: string}") + widgetOf("name: a"),
		[]string{
			webRef, "statefulset/db", "daemonset/agent", "job/job", "cronjob/cron", "serviceaccount/sa", "pod/pod", "service/web", "service/db",
			"persistentvolumeclaim/claim", "persistentvolume/pv-$ID", "secret/secret", "configmap/config", "role/role", "rolebinding/binding",
			idleWebhookRef, "crd/widgets.$GROUP", widgetRef,
		}
}

const idleWebhookRef = "validatingwebhookconfiguration/idle-$ID"

// idleWebhook has no rules, so the server never calls it.
func idleWebhook(clientConfig string) Manifest {
	return Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "idle-$ID").With(`
webhooks: [{name: idle.$GROUP, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: idle, namespace: $NS}, %s}}]`, clientConfig)
}

// substance returns each object's uid and all but its metadata and status. While it stays the same, nothing rolls out.
func (e *Env) substance(refs []string) map[string]any {
	e.t.Helper()
	objects := map[string]any{}
	for _, ref := range refs {
		o := e.Get(ref)
		o.Object["metadata"] = o.GetUID()
		delete(o.Object, "status")
		objects[ref] = o.Object
	}
	return objects
}

func (e *Env) awaitMenagerie() {
	e.t.Helper()
	e.AwaitField("persistentvolumeclaim/claim", ".status.phase", "Bound")
	e.AwaitField("pod/pod", ".status.phase", "Running")
}

func (e *Env) loseOwnership(ref string) { e.Patch("restorer", ref, "metadata: {managedFields: [{}]}") }

// restore deletes an object and creates it again as it was, as a backup tool does.
func (e *Env) restore(ref string) {
	e.t.Helper()
	backup := e.Get(ref)
	backup.SetUID("")
	backup.SetResourceVersion("")
	backup.SetManagedFields(nil)
	e.Remove(ref)
	e.Create("restorer", Manifest(must(backup.MarshalJSON())))
}

func TestManyKindsSwitchModesInPlace(t *testing.T) {
	e := NewPlain(t)
	app, refs := menagerie()
	e.Deploy(app.Label("step", "first").Annotate("first", "x"), "--ssa=false", skipWait)
	e.awaitMenagerie()
	before, previous := e.substance(refs), "first"
	for i, mode := range [][]string{{"--ssa"}, {"--ssa=false"}, {"--ssa"}, {"--ssa=false", "--diff-against-last-applied=false"}, {"--ssa"}} {
		step := fmt.Sprint("step", i)
		next := app.Label("step", step).Annotate(step, "x")
		e.Deploy(next, append(mode, skipWait)...)
		require.Empty(t, e.foretell(next, "--dry-run-all"), mode)
		require.Equal(t, before, e.substance(refs), mode)
		for _, ref := range refs {
			assert.NotContains(t, e.Get(ref).GetAnnotations(), previous, "%s after %s", ref, mode)
		}
		previous = step
	}
}

func TestManyKindsAreAdoptedInPlace(t *testing.T) {
	t.Parallel()
	for name, side := range map[string]string{"client-side": "--server-side=false", "server-side": "--server-side"} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			app, refs := menagerie()
			old := app.Label("old", "x").Label("step", "1")
			e.Kubectl("apply", side, "-f", e.File("crd.yaml", CRD("Widget")))
			e.AwaitField("crd/widgets.$GROUP", `.status.conditions[?(@.type=="Established")].status`, "True")
			e.Kubectl("apply", side, "-f", e.File("old.yaml", old))
			e.awaitMenagerie()
			before := e.substance(refs)
			e.settles(old, "--adopt")
			e.settles(app.Label("step", "2"))
			require.Equal(t, before, e.substance(refs))
			for _, ref := range refs {
				assert.NotContains(t, e.Get(ref).GetLabels(), "old", ref)
			}
		})
	}
}

func TestManyKindsRecoverLostOwnership(t *testing.T) {
	e := NewSSA(t)
	app, refs := menagerie()
	e.Deploy(app.Label("step", "1").Label("drop", "x"), skipWait)
	e.awaitMenagerie()
	before := e.substance(refs)
	for _, ref := range refs {
		e.Patch("other", ref, "metadata: {labels: {foreign: x}}")
		e.loseOwnership(ref)
	}
	e.settles(app.Label("step", "2"))
	require.Equal(t, before, e.substance(refs))
	for _, ref := range refs {
		assert.Subset(t, e.Get(ref).GetLabels(), map[string]string{"step": "2", "foreign": "x"}, ref)
		assert.NotContains(t, e.Get(ref).GetLabels(), "drop", ref)
	}
}

func TestARestoredObjectKeepsOthersFields(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"--ssa", "--ssa=false"} {
		t.Run(first, func(t *testing.T) {
			e := NewPlain(t)
			e.Deploy(webWith("env: [{name: KEEP, value: a}, {name: DROP, value: a}]"), first, skipWait)
			e.Kubectl("set", "env", webRef, "FOREIGN=a")
			e.restore(webRef)
			e.settles(webWith("env: [{name: KEEP, value: b}]"), "--ssa")
			assert.JSONEq(t, `[{"name": "KEEP", "value": "b"}, {"name": "FOREIGN", "value": "a"}]`, e.Field(webRef, ".spec.template.spec.containers[0].env"))
		})
	}
}

func TestARestoreWithoutHistoryWarns(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("a", "keep", "1", "drop", "1"), "--history-max=0")
	e.loseOwnership("configmap/a")
	assert.Contains(t, e.Deploy(ConfigMap("a", "keep", "2"), "--history-max=0").Stderr, "will not be removed")
	assert.JSONEq(t, `{"keep": "2", "drop": "1"}`, e.Field("configmap/a", ".data"))
}

func TestFieldsFoldedIntoAncientChangesAreRecovered(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a", "keep", "1", "drop", "1"), "--ssa=false")
	for i := range 12 {
		e.Patch(fmt.Sprint("editor-", i), "configmap/a", fmt.Sprintf("data: {k%d: x}", i))
	}
	require.Equal(t, []string{"ancient-changes"}, e.Managers("configmap/a", ".data.drop"))
	e.settles(ConfigMap("a", "keep", "2"), "--ssa")
	assert.Len(t, e.Get("configmap/a").Object["data"], 13)
	assert.Empty(t, e.Field("configmap/a", ".data.drop"))
}

func TestTheDiffBeforeASwitchShowsItsRemovals(t *testing.T) {
	e := NewPlain(t)
	app := func(key string) Manifest { return ConfigMap("a", key, "x") + Secret("s", key, "x") }
	e.Deploy(app("first")+webOf("web:1", 2), "--ssa=false")
	e.Patch("other", "configmap/a", "data: {foreign: x}")

	second := app("second") + Deployment("web", "web:1")
	var changes map[string]foretold
	assert.Empty(t, e.Record(func() { changes = e.foretell(second, "--ssa") }).Writes())
	assert.Regexp(t, `- +first`, changes["ConfigMap/a"].Diff)
	assert.Regexp(t, `- +first`, changes["Secret/s"].Diff)
	assert.True(t, changes["Deployment/web"].OwnershipOnly)
	e.Deploy(second, "--ssa")
	assert.Empty(t, e.foretell(second), "the app remembers its mode")
	assert.JSONEq(t, `{"second": "x", "foreign": "x"}`, e.Field("configmap/a", ".data"))
	assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))

	e.Deploy(app("third"))
	back := e.foretell(app("fourth"), "--ssa=false")["ConfigMap/a"].Diff
	assert.Regexp(t, `- +third`, back)
	assert.Regexp(t, `- +foreign`, back)
	e.settles(app("fourth"), "--ssa=false")
	assert.JSONEq(t, `{"fourth": "x"}`, e.Field("configmap/a", ".data"))
}

func TestAnEarlierToolIsAbsorbedOnlyOnce(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"kubectl-client-side-apply", "helm", "kapp"} {
		t.Run(tool, func(t *testing.T) {
			e := NewSSA(t)
			e.Create(tool, ConfigMap("a", "keep", "1", "old", "1"))
			e.Apply("helm", Secret("s", "keep", "1", "old", "1"))
			app := ConfigMap("a", "keep", "2") + Secret("s", "keep", "2")
			e.settles(app, "--adopt", "--dangerous-allow-secret-changes")
			assert.JSONEq(t, `{"keep": "2"}`, e.Field("configmap/a", ".data"))
			assert.JSONEq(t, `{"keep": "Mg=="}`, e.Field("secret/s", ".data"))
			e.Patch(tool, "configmap/a", "data: {keep: edited}")
			assert.Contains(t, e.DeployFails(app).Stderr, "managed by "+tool)
		})
	}
}

func TestAScopedSelectorSurvivesTheSwitch(t *testing.T) {
	e := NewPlain(t)
	e.AsKapp().Deploy(webOf("web:1", 1), skipWait)
	before := e.substance([]string{webRef})
	e.settles(webOf("web:1", 1), "--ssa")
	assert.Equal(t, before, e.substance([]string{webRef}))
}

func TestANewFieldManagerInheritsTheFields(t *testing.T) {
	e := NewSSA(t)
	e.Deploy(ConfigMap("a", "keep", "1", "drop", "1"))
	e.settles(ConfigMap("a", "keep", "2"), "--ssa-field-manager", "ci")
	assert.JSONEq(t, `{"keep": "2"}`, e.Field("configmap/a", ".data"))
	assert.Equal(t, []string{"ci"}, e.Managers("configmap/a", ".data"))
}

func TestAReadOnlyUserGetsAnApproximateDiff(t *testing.T) {
	e := New(t)
	app, _ := menagerie()
	e.Deploy(app+ConfigMap("a", "keep", "1", "drop", "1"), skipWait)
	e.awaitMenagerie()
	reader := e.Restricted(Rule{Verbs: "get list watch", Resources: "*", ClusterWide: true})
	e.Patch("editor", "configmap/a", "data: {keep: edited}")
	changes := reader.foretell(app+ConfigMap("a", "keep", "2")+ConfigMap("new"), "--dry-run-all")
	assert.Len(t, changes, 2)
	assert.Equal(t, "create", changes["ConfigMap/new"].Op)
	change := changes["ConfigMap/a"]
	assert.Equal(t, "approximate", change.Accuracy)
	assert.Regexp(t, `(?s)- +drop.*\+ +keep`, change.Diff)
	assert.Equal(t, SSA, len(change.Conflicts) == 1)

	selecting := func(labels string) Manifest { return Service("s").With("spec: {selector: {%s}}", labels) }
	e.WithApp("other").Deploy(selecting("tier: a"))
	assert.Regexp(t, `- +tier: a`, reader.WithApp("other").foretell(selecting(""))["Service/s"].Diff, "a removal inside an atomic value")
}

func TestTheDigestShortcutSeesEveryChange(t *testing.T) {
	e := New(t)
	web, config := webWith("env: [{name: A, value: a}, {name: B, value: b}]"), ConfigMap("a", "k", "ours")
	app := web + config
	e.Deploy(app)
	e.Deploy(app + ConfigMap("b"))
	e.Deploy(app)
	e.Patch("controller", webRef, "status: {collisionCount: 1}", "status")
	assert.Empty(t, e.Record(func() { e.NoDiff(app) }).DryRuns())
	assert.Len(t, e.Record(func() { e.NoDiff(app, "--dry-run-all") }).DryRuns(), 2)

	var force []string
	if SSA {
		force = []string{"--ssa-force"}
	}
	sees := func(what, object string) {
		t.Helper()
		changes := e.foretell(app)
		assert.Contains(t, changes, object, what)
		assert.Equal(t, e.foretell(app, "--dry-run-all"), changes, what)
		e.Deploy(app, force...)
	}
	e.Patch("editor", "configmap/a", "data: {k: theirs}")
	sees("a hand edit", "ConfigMap/a")
	e.Update("editor", webRef, func(o *unstructured.Unstructured) {
		containers, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template", "spec", "containers")
		env := containers.([]any)[0].(map[string]any)["env"].([]any)
		env[0], env[1] = env[1], env[0]
	})
	sees("a reordered env", "Deployment/web")
	e.Remove("configmap/a")
	sees("a deleted object", "ConfigMap/a")
	e.restore("configmap/a")
	e.Patch("restorer", "configmap/a", "data: {k: older}")
	sees("a recreated object", "ConfigMap/a")

	for what, keeping := range map[string]string{
		"a changed Config": "rebaseRules: [{path: [data, k], type: copy, sources: [existing, new], resourceMatchers: [{allMatcher: {}}]}]",
		"a changed policy": "fieldRules: [{path: .data.k, policy: yield, resourceMatchers: [{allMatcher: {}}]}]",
	} {
		e.Patch("editor", "configmap/a", "data: {k: theirs}")
		e.Deploy(app + YAML("{apiVersion: deployer/v1, kind: Config, %s}", keeping))
		assert.Equal(t, "theirs", e.Field("configmap/a", ".data.k"))
		sees(what, "ConfigMap/a")
	}
}

func TestRestoredDefaultsCauseNoConflict(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*Env, string){"recreated": (*Env).restore, "erased": (*Env).loseOwnership} {
		t.Run(name, func(t *testing.T) {
			e := NewSSA(t)
			app := webWith("livenessProbe: {httpGet: {port: 80}}") + Service("s")
			e.Deploy(app, skipWait)
			e.Patch("other", webRef, "spec: {revisionHistoryLimit: 3}")
			lose(e, webRef)
			lose(e, "service/s")
			before := e.substance([]string{webRef, "service/s"})
			e.settles(app)
			assert.Equal(t, before, e.substance([]string{webRef, "service/s"}))

			later := webWith("imagePullPolicy: Always").With("spec: {replicas: 2, strategy: {type: Recreate}}")
			e.settles(later + Service("s").With("spec: {type: NodePort, ports: [{name: http, port: 81}]}"))
			assert.Empty(t, e.Field(webRef, ".spec.template.spec.containers[0].livenessProbe"))
			assert.Equal(t, "81", e.Field("service/s", ".spec.ports[*].port"))
			assert.Contains(t, e.DeployFails(later.With("spec: {revisionHistoryLimit: 5}")).Stderr, "conflict on .spec.revisionHistoryLimit")
		})
	}
}

func TestAbsorbedDefaultsGoWithTheirBlock(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(webWith("livenessProbe: {httpGet: {port: 80}}")+Service("s").With("spec: {type: NodePort}"), "--ssa=false", skipWait)
	e.settles(webWith("livenessProbe: {tcpSocket: {port: 80}}").With("spec: {strategy: {type: Recreate}}")+Service("s"), "--ssa")
	assert.Empty(t, e.Field(webRef, ".spec.template.spec.containers[0].livenessProbe.httpGet"))
	assert.Empty(t, e.Field("service/s", ".spec.ports[0].nodePort"))
}

func TestAYieldedFieldSurvivesARestore(t *testing.T) {
	e := NewSSA(t)
	app := webOf("web:1", 1).Annotate("deployer/yield-fields", ".spec.replicas")
	e.Deploy(app, skipWait)
	e.Scale("autoscaler", webRef, 2)
	e.restore(webRef)
	e.settles(app)
	assert.Equal(t, "2", e.Field(webRef, ".spec.replicas"))
}

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAdoptNeverTakesTheLabelOfAnAppOutOfSight(t *testing.T) {
	e := New(t)
	e.Create("admin", Namespace("$NS-state"))
	e.WithApp("platform").Deploy(ConfigMap("shared")+ConfigMap("precious"), "--app-namespace", "$NS-state")

	failed := e.Restricted(Rule{Verbs: "*", Resources: "*"}).DeployFails(ConfigMap("shared"), "--adopt")
	assert.Contains(t, failed.Stderr, "associated with a different label")
	assert.True(t, e.Exists("configmap/precious"))
}

func TestAutomaticRollbackKeepsWhatWasAdopted(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("base"))
	e.Create("somebody", ConfigMap("running", "a", "b"))

	e.DeployFails(ConfigMap("base")+ConfigMap("running", "a", "b")+ConfigMap("new")+Job("breaks", "job:1").Pods(Failed), "--adopt", "--rollback-on-failure")
	assert.Equal(t, []string{"base", "running"}, e.Names("configmap", "kapp.k14s.io/app"))
	assert.False(t, e.Exists("job/breaks"))
}

func TestFreezeDoesNotMakeAnUnchangedObjectImmutable(t *testing.T) {
	e := New(t)
	app := Service("web")
	e.Deploy(app)
	uid := e.UID("service/web")
	e.Webhook("services", func(a *Admission) error {
		if a.Operation == "UPDATE" {
			return errors.New("frozen")
		}
		return nil
	})

	e.NoDiff(app, "--dry-run-all")
	e.Deploy(app, "--dry-run-all", "--replace-immutable")
	assert.Equal(t, uid, e.UID("service/web"))
}

func TestReplacementShowsWhatItLoses(t *testing.T) {
	e := New(t)
	app := func(value string) Manifest {
		return ConfigMap("a", "ours", value).Annotate("kapp.k14s.io/update-strategy", "always-replace")
	}
	e.Deploy(app("1"))
	e.Patch("other", "configmap/a", "data: {theirs: x}")

	assert.Regexp(t, `-\s+theirs: x`, e.Diff(app("2")).Stdout)
	e.Deploy(app("2"))
	assert.Empty(t, e.Field("configmap/a", ".data.theirs"))
}

func TestReplacementWaitsForProofBeforeTheDelete(t *testing.T) {
	e := NewClientSide(t)
	app := func(value string) Manifest {
		return ConfigMap("a", "key", value).Annotate("kapp.k14s.io/update-strategy", "always-replace")
	}
	e.Deploy(app("1"))
	uid := e.UID("configmap/a")
	e.Create("admin", Object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "down-$ID").With(`
webhooks:
- name: down.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: $NS, name: absent}}
  objectSelector: {matchExpressions: [{key: kapp.k14s.io/app, operator: Exists}]}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]`))
	e.Eventually("the webhook is in force", func() bool { return strings.Contains(e.Diff(app("2")).Stdout, "unverified") })

	assert.Contains(t, e.DeployFails(app("2"), "--apply-timeout", "1s").Stderr, "failed calling webhook")
	assert.Equal(t, uid, e.UID("configmap/a"))
}

func TestReplacementStopsIfTheObjectChangedAfterThePlan(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"adopted":   `metadata: {labels: {kapp.k14s.io/app: "42"}}`,
		"protected": `metadata: {annotations: {deployer/protect: ""}}`,
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			app := func(value string) Manifest { return ConfigMap("a", "key", value).With("immutable: true") }
			e.Deploy(app("1"))
			uid := e.UID("configmap/a")

			e.Proxy(BeforeWrite(1, func() { e.Patch("other", "configmap/a", patch) })).DeployFails(app("2"), "--replace-immutable")
			assert.Equal(t, uid, e.UID("configmap/a"))
		})
	}
}

const excludeKey = `---
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
%s:
- path: [data, key]
  resourceMatchers: [{allMatcher: {}}]
`

func TestFieldThatIsNoDriftStillFollowsTheManifest(t *testing.T) {
	e := New(t)
	config := YAML(excludeKey, "diffAgainstLastAppliedFieldExclusionRules")
	e.Deploy(config + ConfigMap("a", "key", "1"))
	e.Deploy(config + ConfigMap("a", "key", "2"))
	assert.Equal(t, "2", e.Field("configmap/a", ".data.key"))
}

func TestUpdateSaysThatItRemovesAnExcludedField(t *testing.T) {
	e := NewClientSide(t)
	config := YAML(excludeKey, "diffAgainstExistingFieldExclusionRules")
	e.Deploy(config + ConfigMap("a", "ours", "1"))
	e.Patch("other", "configmap/a", "data: {key: theirs}")
	assert.Contains(t, e.Diff(config+ConfigMap("a", "ours", "2")).Stdout, "excludes .data.key")
}

func TestDataLossIsFoundThroughAChainOfOwners(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("stays") + ConfigMap("root"))
	ownedBy := func(m Manifest, name string) Manifest {
		return m.With("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]}", name, e.UID("configmap/"+name))
	}
	e.Create("operator", ownedBy(ConfigMap("middle"), "root"))
	e.Create("operator", ownedBy(Object("v1", "PersistentVolumeClaim", "data").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"), "middle"))

	assert.Regexp(t, "deleting configmap/root .* would take along persistentvolumeclaim/data", e.DeployFails(ConfigMap("stays")).Stderr)
	assert.True(t, e.Exists("configmap/root"))
}

func TestTestHooksAloneAreEmptyInput(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a"))
	assert.Contains(t, e.DeployFails(ConfigMap("check").Annotate("helm.sh/hook", "test")).Stderr, "empty set of resources")
	assert.True(t, e.Exists("configmap/a"))
}

func TestRecoveredAppWithANamesakeConfigMapIsDeleted(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("$APP"))
	e.Remove("configmap/$APP.apps.k14s.io")

	var writes atomic.Int64
	e.Proxy(func(c *Call) {
		if c.Write > 0 && writes.Add(1) > 20 {
			c.Answer(400) // ends a loop, so that the test fails rather than hangs
		}
	}).Delete()
	assert.Empty(t, e.Names("configmap"))
}

func TestLabelledAppLeavesNamedAppsAlone(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("named").Label("team", "$ID"))
	labelled := e.WithApp("label:team=" + e.ID)

	labelled.Deploy(ConfigMap("own"))
	assert.True(t, e.Exists("configmap/named"))
	assert.Contains(t, labelled.DeployFails(ConfigMap("named")).Stderr, "associated with a different app")
}

func TestRedactionDoesNotPointAtTheValue(t *testing.T) {
	e := NewSSA(t)
	failed := e.DeployFails(Secret("postgres", "user", "postgres").With("type: kubernetes.io/tls"))
	assert.Contains(t, failed.Stderr, `Secret "postgres" is invalid`)
}

func TestAdoptingASkippedObjectOnlyLabelsIt(t *testing.T) {
	e := New(t)
	e.Create("somebody", ConfigMap("once", "key", "theirs"))
	app := ConfigMap("once", "key", "ours").Annotate("kapp.k14s.io/update-strategy", "skip")

	e.Deploy(app, "--adopt")
	e.Deploy(app)
	assert.Equal(t, "theirs", e.Field("configmap/once", ".data.key"))
	e.Delete()
	assert.False(t, e.Exists("configmap/once"))
}

func TestSavedPlanMayBeAppliedWithoutWaiting(t *testing.T) {
	e := New(t)
	e.Diff(Deployment("web", "web:1").Pods(Unready), "--out", "web.plan")
	e.Run("deploy", "--plan", "web.plan", "-y", "--wait=false")
	assert.True(t, e.Exists("deployment/web"))
}

func TestAGroupsDeployGuardsTheAppsThatItDeletes(t *testing.T) {
	e := New(t)
	e.File("apps/b/app.yml", ConfigMap("b"))
	stale := filepath.Dir(e.File("apps/a/app.yml", claimOf("1Gi")))
	deploy := []string{"app-group", "deploy", "-g", "shop", "-d", "apps", "-y"}
	e.Run(deploy...)
	require.NoError(t, os.RemoveAll(stale))
	require.Contains(t, e.Fail(deploy...).Stderr, "the data on the volume")
	deploy = append(deploy, "--dangerous-allow-data-loss")
	require.Contains(t, e.Fail(append(deploy, "--max-deletes", "0")...).Stderr, "more than --max-deletes 0")
	e.Run(deploy...)
	require.False(t, e.Exists("persistentvolumeclaim/data"))
}

func TestAPruneTakesAlongNothingThatTheAppKeeps(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("parent") + ConfigMap("child"))
	e.Patch("operator", "configmap/child", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: "+e.UID("configmap/parent")+"}]}")
	require.Regexp(t, "would take along configmap/child .*which the app keeps", e.DeployFails(ConfigMap("child")).Stderr)
	e.Delete()
}

func TestANamespaceTakesAlongNoLabelledApp(t *testing.T) {
	e := New(t)
	e.Deploy(Namespace("own-$ID"))
	e.WithApp("label:team=$ID").Deploy(ConfigMap("theirs").In("own-$ID"))
	require.Contains(t, e.Fail("delete", "-a", e.App, "-y").Stderr, "belongs to a labelled app")
}

func TestClaimsOutOfSightStillGuardTheirStatefulSet(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a")+Deployment("db", "db:1").With("{kind: StatefulSet, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}"), skipWait)
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets statefulsets"})
	require.Contains(t, user.DeployFails(ConfigMap("a")).Stderr, "PersistentVolumeClaim, which cannot be listed")
}

func TestOldVersionsGoOnlyWhenNothingLeftOutMayUseThem(t *testing.T) {
	e := New(t)
	app := func(colour string) Manifest {
		return Secret("user") + ConfigMap("settings", "colour", colour).kappFlag("versioned").Annotate(kappKey+"num-versions", "1").Annotate("deployer/protect", "")
	}
	e.Deploy(app("red"))
	for range 2 {
		e.Deploy(app("green"), "--filter-kind", "ConfigMap")
	}
	require.True(t, e.Exists("configmap/settings-ver-1"))
	e.Deploy(app("green"))
	require.False(t, e.Exists("configmap/settings-ver-1"))
	require.Contains(t, e.DeployFails(Secret("user")).Stderr, "Protected objects")
}

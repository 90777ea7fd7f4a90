package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

const allowDataLoss = "--dangerous-allow-data-loss"

func volumeClaim(name string) Manifest {
	return Object("v1", "PersistentVolumeClaim", name).With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
}

// requireRefusal requires that a command fails without a write, and says some things.
func requireRefusal(e *Env, args []string, says ...string) {
	e.t.Helper()
	var result Result
	require.Empty(e.t, e.Record(func() { result = e.Fail(args...) }).Writes())
	for _, text := range says {
		require.Contains(e.t, result.Stderr, e.Expand(text))
	}
}

func awaitGone(e *Env, ref string) {
	e.t.Helper()
	e.Eventually(ref+" to go", func() bool {
		o := e.Find(ref)
		return o == nil || o.GetDeletionTimestamp() != nil
	})
}

func TestGuardObjectsOfNoApp(t *testing.T) {
	e := New(t)
	m := ConfigMap("a") + Deployment("web", "web:1")
	e.Create("hand", m)
	uid := e.UID("deployment/web")
	requireRefusal(e, e.DeployArgs(m), "configmap/a", "deployment/web", "--adopt")
	e.Deploy(m, "--adopt")
	require.Equal(t, uid, e.UID("deployment/web"))
	require.Len(t, e.Names("replicaset"), 1)
}

func TestGuardObjectsOfAnotherApp(t *testing.T) {
	t.Parallel()
	for _, consent := range []string{"--adopt-from=other", "--dangerous-override-ownership-of-existing-resources"} {
		t.Run(consent, func(t *testing.T) {
			e := New(t)
			e.WithApp("other").Deploy(ConfigMap("a"))
			requireRefusal(e, e.DeployArgs(ConfigMap("a"), "--adopt"), "app 'other'", "--adopt-from other")
			e.Deploy(ConfigMap("a"), consent)
			e.WithApp("other").Delete()
			require.True(t, e.Exists("configmap/a"))
		})
	}
}

func TestGuardEmptyInput(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a"))
	requireRefusal(e, e.DeployArgs("# nothing\n"), "--dangerous-allow-empty-list-of-resources")
	e.Deploy("# nothing\n", "--dangerous-allow-empty-list-of-resources")
	require.False(t, e.Exists("configmap/a"))
}

func TestGuardImmutableField(t *testing.T) {
	e := New(t)
	frozen := func(value string) Manifest { return ConfigMap("a", "v", value).With("immutable: true") }
	e.Deploy(frozen("1"))
	requireRefusal(e, e.DeployArgs(frozen("2")), ".data", "--replace-immutable")
	requireRefusal(e, e.DeployArgs(frozen("2").With("data: {'not a key': x}"), "--replace-immutable"), "not a key")
	e.Deploy(frozen("2"), "--replace-immutable")
	require.Equal(t, "2", e.Field("configmap/a", ".data.v"))
}

func TestGuardPruneOfData(t *testing.T) {
	t.Parallel()
	for ref, m := range map[string]Manifest{
		"namespace/data-$ID":                      Namespace("data-$ID"),
		"customresourcedefinition/widgets.$GROUP": CRD("Widget"),
		"persistentvolumeclaim/data":              volumeClaim("data"),
		"persistentvolume/data-$ID": Object("v1", "PersistentVolume", "data-$ID").
			With("spec: {storageClassName: none, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}"),
	} {
		t.Run(ref, func(t *testing.T) {
			e := New(t)
			e.Deploy(m + ConfigMap("a"))
			requireRefusal(e, e.DeployArgs(ConfigMap("a")), ref, "would be deleted, and with it", allowDataLoss)
			e.Deploy(ConfigMap("a"), allowDataLoss, "--wait=false")
			awaitGone(e, ref)
		})
	}
}

func TestGuardReplacementOfData(t *testing.T) {
	e := New(t)
	e.Deploy(volumeClaim("data"))
	uid := e.UID("persistentvolumeclaim/data")
	changed := volumeClaim("data").With("spec: {accessModes: [ReadWriteMany]}")
	requireRefusal(e, e.DeployArgs(changed, "--replace-immutable"), "would be replaced", allowDataLoss)
	e.Deploy(changed, "--replace-immutable", allowDataLoss)
	require.NotEqual(t, uid, e.UID("persistentvolumeclaim/data"))
}

func TestGuardWhatADeletionTakesAlong(t *testing.T) {
	t.Parallel()
	ownedBy := func(e *Env, name string) string {
		return fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s}]}", name, e.UID("configmap/"+name))
	}
	for name, c := range map[string]struct {
		app    Manifest
		others func(*Env)
		lost   string
	}{
		"another app's object in a Namespace": {Namespace("data-$ID"), func(e *Env) {
			e.WithApp("other").Deploy(ConfigMap("theirs").In("data-$ID"))
		}, "configmap/theirs (v1) namespace: data-$ID, which belongs to app 'other'"},
		"a claim in a Namespace": {Namespace("data-$ID"), func(e *Env) {
			e.Create("hand", volumeClaim("theirs").In("data-$ID"))
		}, "persistentvolumeclaim/theirs"},
		"a custom resource of a CRD": {CRD("Widget"), func(e *Env) { e.Create("hand", Custom("Widget", "theirs")) }, "widget/theirs"},
		"an owned claim": {ConfigMap("owner"), func(e *Env) {
			e.Create("hand", volumeClaim("theirs").With("%s", ownedBy(e, "owner")))
		}, "persistentvolumeclaim/theirs"},
		"another app's owned object": {ConfigMap("owner"), func(e *Env) {
			e.WithApp("other").Deploy(Secret("theirs"))
			e.Patch("operator", "secret/theirs", ownedBy(e, "owner"))
		}, "secret/theirs (v1) namespace: $NS, which belongs to app 'other'"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(c.app)
			c.others(e)
			requireRefusal(e, e.DeployArgs(ConfigMap("a")), c.lost, allowDataLoss)
			requireRefusal(e, []string{"delete", "-a", e.App, "-y"}, c.lost, allowDataLoss)
			e.Delete(allowDataLoss, "--wait=false")
			require.False(t, e.Exists("configmap/$APP"))
		})
	}
	t.Run("nothing while an owner stays", func(t *testing.T) {
		e := New(t)
		e.Deploy(ConfigMap("goes") + ConfigMap("stays"))
		e.Create("hand", volumeClaim("theirs").With(
			"metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: goes, uid: %s}, {apiVersion: v1, kind: ConfigMap, name: stays, uid: %s}]}",
			e.UID("configmap/goes"), e.UID("configmap/stays")))
		e.Deploy(ConfigMap("stays"))
		require.False(t, e.Exists("configmap/goes"))
	})
}

func TestGuardProtectedObject(t *testing.T) {
	e := New(t)
	plain := ConfigMap("a", "v", "1").With("immutable: true")
	e.Deploy(plain.Annotate("deployer/protect", ""))
	for _, args := range [][]string{
		e.DeployArgs(ConfigMap("b")), e.DeployArgs(plain.With("data: {v: '2'}"), "--replace-immutable"), {"delete", "-a", e.App, "-y"},
	} {
		requireRefusal(e, append(args, allowDataLoss), "configmap/a", "without the annotation deployer/protect")
	}
	e.Deploy(plain)
	e.Delete()
	require.False(t, e.Exists("configmap/a"))
}

func TestGuardMaxDeletes(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a") + ConfigMap("b") + ConfigMap("c"))
	requireRefusal(e, e.DeployArgs(ConfigMap("a"), "--max-deletes", "1"), "configmap/b", "configmap/c", "--max-deletes 2")
	e.Deploy(ConfigMap("a"), "--max-deletes", "2")
	require.False(t, e.Exists("configmap/b"))
}

func TestGuardLabelsRestartNothing(t *testing.T) {
	e := New(t)
	web := Deployment("web", "web:1")
	e.Deploy(web)
	e.Deploy(web.Label("tier", "front").Annotate("note", "x"))
	require.Equal(t, "front", e.Field("deployment/web", ".metadata.labels.tier"))
	require.JSONEq(t, `{"app":"web"}`, e.Field("deployment/web", ".spec.template.metadata.labels"))
	require.Len(t, e.Names("replicaset"), 1)

	e.WithApp("scoped").Deploy(Deployment("scoped", "web:1"), "--default-label-scoping-rules", "--wait=false")
	require.Contains(t, e.Field("deployment/scoped", ".spec.selector.matchLabels"), "kapp.k14s.io/app")
}

func TestPruneSparesWhatChangedHandsAfterThePlan(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a") + ConfigMap("recreated") + ConfigMap("adopted"))
	planned, moved := make(chan struct{}), make(chan struct{})
	p := e.Proxy(BeforeWrite(1, func() {
		close(planned)
		select {
		case <-moved:
		case <-t.Context().Done():
		}
	})).Start(e.DeployArgs(ConfigMap("a"))...)
	select {
	case <-planned:
	case <-p.done:
	}
	e.Remove("configmap/recreated")
	e.Create("hand", ConfigMap("recreated"))
	e.Patch("hand", "configmap/adopted", "metadata: {labels: {kapp.k14s.io/app: '1'}}")
	close(moved)
	e.succeeded(p.Wait())
	require.True(t, e.Exists("configmap/recreated"))
	require.True(t, e.Exists("configmap/adopted"))
}

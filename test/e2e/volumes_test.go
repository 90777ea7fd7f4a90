package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// provideVolume makes a storage class with one volume.
func provideVolume(e *Env, expands bool) {
	e.Create("test", Object("storage.k8s.io/v1", "StorageClass", "class-$ID").With("{provisioner: example.com/none, allowVolumeExpansion: %t}", expands)+
		Object("v1", "PersistentVolume", "volume-$ID").
			With("spec: {storageClassName: class-$ID, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}"))
	e.AwaitField("persistentvolume/volume-$ID", ".status.phase", "Available")
}

func database(size string) Manifest {
	return Object("apps/v1", "StatefulSet", "db").With(`
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: "db:1"}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: class-$ID, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}`, size)
}

const requestedStorage = ".spec.resources.requests.storage"

func TestAClaimTemplateGrowsUnderRunningPods(t *testing.T) {
	t.Parallel()
	for size, expands := range map[string]bool{"2Gi": true, "1Gi": false} {
		t.Run(size, func(t *testing.T) {
			e := New(t)
			provideVolume(e, expands)
			e.Deploy(database("1Gi") + ConfigMap("a", "key", "1"))
			pod, claim := e.UID("pod/db-0"), e.UID("persistentvolumeclaim/data-db-0")

			grown := database("2Gi") + ConfigMap("a", "key", "2")
			result := e.Deploy(grown, "--replace-immutable")
			e.NoDiff(grown)
			if !expands {
				assert.Contains(t, result.Stdout, "claim data-db-0 keeps its size")
			}
			assert.Equal(t, e.UID("statefulset/db"), e.Field("pod/db-0", ".metadata.ownerReferences[0].uid"))

			e.Run("rollback", "-a", e.App, "-y")
			assert.Equal(t, "1", e.Field("configmap/a", ".data.key"))
			assert.Equal(t, size, e.Field("persistentvolumeclaim/data-db-0", requestedStorage))
			assert.Equal(t, []string{pod, claim}, []string{e.UID("pod/db-0"), e.UID("persistentvolumeclaim/data-db-0")})
		})
	}
}

func TestARollbackKeepsAGrownClaim(t *testing.T) {
	e := New(t)
	provideVolume(e, true)
	app := func(size string) Manifest {
		return claimOf(size).With("spec: {storageClassName: class-$ID}") + ConfigMap("a", "key", size)
	}
	e.Deploy(app("1Gi"))
	e.AwaitField("persistentvolumeclaim/data", ".status.phase", "Bound")
	e.Deploy(app("2Gi"), skipWait)
	assert.Contains(t, e.Run("rollback", "-a", e.App, "-y", skipWait).Output(), "keeps its size of 2Gi")
	assert.Equal(t, "1Gi", e.Field("configmap/a", ".data.key"))
	assert.Equal(t, "2Gi", e.Field("persistentvolumeclaim/data", requestedStorage))
}

func TestAMountedClaimIsNotReplaced(t *testing.T) {
	e := New(t)
	provideVolume(e, false)
	user := Deployment("user", "a:1").With("spec: {template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}")
	e.Deploy(user + claimOf("1Gi").With("spec: {storageClassName: class-$ID}"))
	result := e.DeployFails(user+claimOf("1Gi").With("spec: {storageClassName: other}"), "--replace-immutable", "--dangerous-allow-data-loss")
	assert.Contains(t, result.Stderr, "is mounted by pod user-")
	assert.Nil(t, e.Get("persistentvolumeclaim/data").GetDeletionTimestamp())
}

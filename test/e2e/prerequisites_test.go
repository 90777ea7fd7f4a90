package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func claimOf(size string) Manifest {
	return Object("v1", "PersistentVolumeClaim", "data").With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}", size)
}

func TestAClaimGrowsAlongWithItsClass(t *testing.T) {
	e := New(t)
	app := func(expands bool, size string) Manifest {
		return Object("storage.k8s.io/v1", "StorageClass", "class-$ID").With("{provisioner: example.com/none, allowVolumeExpansion: %t}", expands) +
			claimOf(size).With("spec: {storageClassName: class-$ID}")
	}
	e.Create("test", Object("v1", "PersistentVolume", "volume-$ID").
		With("spec: {storageClassName: class-$ID, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /none}}"))
	e.AwaitField("persistentvolume/volume-$ID", ".status.phase", "Available")
	e.Deploy(app(false, "1Gi"))
	e.AwaitField("persistentvolumeclaim/data", ".status.phase", "Bound")
	uid := e.UID("persistentvolumeclaim/data")
	e.settles(app(true, "2Gi"))
	assert.Equal(t, uid, e.UID("persistentvolumeclaim/data"))
}

func TestADeployMayLiftWhatRefusesItsObjects(t *testing.T) {
	t.Parallel()
	limit := func(size string) Manifest {
		return Object("v1", "LimitRange", "l").With("spec: {limits: [{type: PersistentVolumeClaim, max: {storage: %s}}]}", size)
	}
	level := func(name string) Manifest {
		return Namespace("own-$ID").Label("pod-security.kubernetes.io/enforce", name)
	}
	account := Object("v1", "ServiceAccount", "sa").In("own-$ID")
	pod := Object("v1", "Pod", "p").With("spec: {serviceAccountName: sa, containers: [{name: c, image: 'a:1'}]}").In("own-$ID")
	for name, c := range map[string]struct {
		before, after Manifest
		ref           string
	}{
		"limit":        {limit("1Gi"), limit("10Gi") + claimOf("5Gi"), "persistentvolumeclaim/data"},
		"pod security": {level("restricted") + account, level("privileged") + account + pod, "own-$ID/pod/p"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(c.before)
			e.Deploy(c.after)
			assert.True(t, e.Exists(c.ref))
		})
	}
}

func TestARenamedServiceKeepsItsNodePort(t *testing.T) {
	e := New(t)
	e.Deploy(Service("old").With("spec: {type: NodePort}").Annotate(kappKey+"change-group", "old"))
	port := e.Field("service/old", ".spec.ports[0].nodePort")
	renamed := Service("new").With("spec: {type: NodePort, ports: [{port: 80, nodePort: %s}]}", port)
	e.Deploy(renamed.Annotate(kappKey+"change-rule", "upsert after deleting old"))
	assert.Equal(t, port, e.Field("service/new", ".spec.ports[0].nodePort"))
}

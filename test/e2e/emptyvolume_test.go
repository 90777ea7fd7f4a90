package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// statefulSet has a claim template, and leaves its claims behind when it is deleted.
func statefulSet(name, image, template string) Manifest {
	return Object("apps/v1", "StatefulSet", name).With(`
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %[2]q}]}
  volumeClaimTemplates:
    - metadata: {name: %[3]s}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`, name, image, template)
}

func awaitClaim(e *Env, name string) {
	e.Eventually("the claim "+name, func() bool { return e.Exists("persistentvolumeclaim/" + name) })
}

func TestAStatefulSetDoesNotStartOnAnEmptyVolume(t *testing.T) {
	e := NewSSA(t)
	e.Create("test", Namespace("other-$ID"))
	db := statefulSet("db", "postgres:16", "data")
	e.Deploy(db, "--wait=false")
	awaitClaim(e, "data-db-0")
	for _, moved := range []Manifest{db.In("other-$ID"), statefulSet("pg", "mirror.example.com/postgres:17", "data"), statefulSet("db", "postgres:16", "files")} {
		requireRefusal(e, e.DeployArgs(moved, "--replace-immutable"), "empty volume", "persistentvolumeclaim/data-db-0", "--dangerous-allow-data-loss")
	}

	e.Deploy(statefulSet("pg", "postgres:16", "data"), "--wait=false", "--dangerous-allow-data-loss")
	awaitClaim(e, "data-pg-0")
	// The way back leads to the old data, and another program is no successor.
	e.Deploy(db, "--wait=false")
	e.Deploy(statefulSet("queue", "kafka", "data"), "--wait=false")
}

func TestAKeptClaimIsNotSwappedForAnEmptyOne(t *testing.T) {
	e := NewSSA(t)
	withClaim := func(name string) Manifest {
		return Object("v1", "PersistentVolumeClaim", name).Annotate("helm.sh/resource-policy", "keep").
			With("spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}") +
			Deployment("wiki", "wiki").With("spec: {template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}]}}}", name)
	}
	e.Deploy(withClaim("old"), "--wait=false")
	requireRefusal(e, e.DeployArgs(withClaim("new")), "empty volume", "persistentvolumeclaim/old")
}

func TestADatabaseOfAProjectDoesNotMoveWithoutItsData(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.File("db.yaml", statefulSet("db", "postgres", "data"))
	e.File("web.yaml", ConfigMap("web1"))
	writeProject(e, "web", "db, wait: false")
	e.Run(deployProject...)
	awaitClaim(e, "data-db-0")

	writeProject(e, "web", "db, namespace: other-$ID, createNamespace: true")
	requireRefusal(e, deployProject, "empty volume", "persistentvolumeclaim/data-db-0")
	requireRefusal(e, deployProjectWith("-a", "db"), "empty volume", "persistentvolumeclaim/data-db-0")

	// Without a password, it can leave and come back to its data.
	claim := e.UID("persistentvolumeclaim/data-db-0")
	writeProject(e, "web")
	e.Run(deployProject...)
	writeProject(e, "web", "db, wait: false")
	e.Run(deployProject...)
	require.Equal(t, claim, e.UID("persistentvolumeclaim/data-db-0"))
}

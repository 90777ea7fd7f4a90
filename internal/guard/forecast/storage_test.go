package forecast

import (
	"fmt"
	"testing"
)

func TestStorageQuota(t *testing.T) {
	quota := func(hard string) string {
		return object("ResourceQuota", "q", fmt.Sprintf("spec: {hard: {%[1]s}}, status: {hard: {%[1]s}}", hard))
	}
	spec := func(size int) string {
		return fmt.Sprintf("spec: {storageClassName: fast, resources: {requests: {storage: %dGi}}}", size)
	}
	claim := func(name string, size int) string { return object("PersistentVolumeClaim", name, spec(size)) }
	db := func(fields string) string {
		return runs("StatefulSet", "db", fields+", volumeClaimTemplates: [{metadata: {name: data}, "+spec(4)+"}]", "", "")
	}
	ten, made := quota("requests.storage: 10Gi"), claim("data-db-0", 4)+claim("data-db-1", 4)
	const short = ` statefulset/db: ResourceQuota "q" allows 10Gi of requests.storage, and the namespace needs 12Gi`
	scenarios := []scenario{
		{name: "templates fit", after: db("replicas: 2"), others: ten},
		{name: "one replica too many", after: db("replicas: 3"), others: ten, want: []string{"certain" + short}},
		{name: "its claims exist", after: db("replicas: 2"), others: ten + made},
		{name: "over the quota, but it adds nothing", after: db("replicas: 2"), others: quota("requests.storage: 1Gi") + made},
		{name: "scaled up", before: db("replicas: 2"), after: db("replicas: 3"), others: ten + made, want: []string{"certain" + short}},
		{name: "other ordinals", after: db("replicas: 2, ordinals: {start: 1}"), others: ten + made, want: []string{"certain" + short}},
		{name: "claims fit only alone", after: claim("a", 5) + claim("b", 6), others: ten, want: []string{"certain persistentvolumeclaim/b"}},
		{name: "a claim grows", before: claim("a", 2), after: claim("a", 3), others: ten + made, want: []string{"certain persistentvolumeclaim/a"}},
		{name: "shared with another app", after: db("replicas: 2"), beside: claim("a", 4), others: ten, want: []string{"certain" + short}},
		{name: "the plan raises it", before: ten, after: db("replicas: 3") + quota("requests.storage: 12Gi")},
		{name: "the plan sets it", after: db("replicas: 3") + ten, want: []string{"warning" + short}},
		{name: "a claim may go with its owner", after: db("replicas: 2"), others: ten + claim("a, ownerReferences: [{kind: Pod, name: p}]", 4), want: []string{"warning" + short}},
		{name: "count of a class", after: db("replicas: 2"), others: quota("fast.storageclass.storage.k8s.io/persistentvolumeclaims: 1"), want: []string{"certain statefulset/db"}},
		{name: "another class", after: db("replicas: 2"), others: quota("slow.storageclass.storage.k8s.io/requests.storage: 1Gi")},
		{name: "no permission", after: db("replicas: 3"), others: ten, denied: []string{"PersistentVolumeClaim"}, skipped: "list PersistentVolumeClaim (no permission)"},
	}
	for i := range scenarios {
		scenarios[i].others += object("storage.k8s.io/v1 StorageClass", "fast", "")
	}
	check(t, scenarios)
}

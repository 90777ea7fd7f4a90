package normalize

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Canonical returns an object's content with values spelt as the server stores
// them. It is nil for a kind that client-go does not know.
func Canonical(o *resources.Object) map[string]any {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed) != nil {
		return nil
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return content
}

// BuiltIn reports whether Kubernetes itself serves an API group.
func BuiltIn(group string) bool {
	return builtInGroups()[group]
}

var builtInGroups = sync.OnceValue(func() map[string]bool {
	groups := map[string]bool{manifest.CRD.Group: true, manifest.APIService.Group: true}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		groups[gvk.Group] = true
	}
	return groups
})

// PodSpecPath returns where a kind keeps a pod's spec, or nil.
func PodSpecPath(kind schema.GroupKind) []string {
	switch kind {
	case manifest.Pod:
		return []string{"spec"}
	case manifest.Deployment, manifest.StatefulSet, manifest.DaemonSet, manifest.ReplicaSet, manifest.Job,
		schema.GroupKind{Kind: "ReplicationController"}:
		return []string{"spec", "template", "spec"}
	case manifest.CronJob:
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	}
	return nil
}

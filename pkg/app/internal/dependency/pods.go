package dependency

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// server returns the objects that make a Service answer: itself, the workloads
// that it selects, and what their pods need. It is empty for a Service outside the app.
func (a *app) server(reference map[string]any) sets.Set[resources.Key] {
	keys := sets.New[resources.Key]()
	service := a.objects[manifest.ServiceKey(reference)]
	if service == nil {
		return keys
	}
	keys.Insert(service.Key(), manifest.EndpointsKey(service), manifest.NamespaceKey(service.GetNamespace()))
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	for _, workload := range a.workloads {
		if len(selector) > 0 && workload.GetNamespace() == service.GetNamespace() && labels.SelectorFromSet(selector).Matches(podLabels(workload)) {
			keys.Insert(a.needs(workload).UnsortedList()...)
		}
	}
	return keys
}

func podLabels(workload *resources.Object) labels.Set {
	path := manifest.PodSpecPath(manifest.Kind(workload))
	set, _, _ := unstructured.NestedStringMap(workload.Object, slices.Concat(path[:len(path)-1], []string{"metadata", "labels"})...)
	return set
}

// needs returns a workload, what its pod spec names, and the RBAC objects of its ServiceAccount.
func (a *app) needs(workload *resources.Object) sets.Set[resources.Key] {
	namespace, spec := workload.GetNamespace(), manifest.PodSpec(workload)
	account := resources.Key{Namespace: namespace, Kind: "ServiceAccount", Name: cmp.Or(manifest.String(spec, "serviceAccountName"), "default")}
	keys := Named(workload, true).Insert(workload.Key(), account, manifest.NamespaceKey(namespace))
	for _, binding := range a.bindings[account] {
		keys.Insert(binding.Key(), roleOf(binding))
	}
	return keys
}

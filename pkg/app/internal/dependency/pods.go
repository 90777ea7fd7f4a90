package dependency

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// server returns the objects that make a Service answer: itself, the workloads
// that it selects, and what their pods need. It is empty for a Service outside the app.
func (a *app) server(reference map[string]any) sets.Set[resources.Key] {
	service := a.objects[manifest.ServiceKey(reference)]
	if service == nil {
		return nil
	}
	selector, _, _ := unstructured.NestedStringMap(service.Object, "spec", "selector")
	selected := lists.Filter(a.workloads, func(o *resources.Object) bool {
		return len(selector) > 0 && o.GetNamespace() == service.GetNamespace() && labels.SelectorFromSet(selector).Matches(podLabels(o))
	})
	return a.needs(selected).Insert(service.Key(), manifest.EndpointsKey(service), manifest.NamespaceKey(service.GetNamespace()))
}

func podLabels(workload *resources.Object) labels.Set {
	set, _, _ := unstructured.NestedStringMap(manifest.PodTemplate(workload), "metadata", "labels")
	return set
}

// needs returns some workloads, what their pod specs name, and the RBAC objects of their ServiceAccounts.
func (a *app) needs(workloads []*resources.Object) sets.Set[resources.Key] {
	keys := manifest.Keys(workloads)
	for _, o := range workloads {
		account := manifest.KeyOf(manifest.ServiceAccount, o.GetNamespace(), cmp.Or(manifest.String(manifest.PodSpec(o), "serviceAccountName"), "default"))
		maps.Copy(keys, manifest.Named(o, true).Insert(account, manifest.NamespaceKey(o.GetNamespace())))
		for _, binding := range a.bindings[account] {
			maps.Copy(keys, manifest.Named(binding, true).Insert(binding.Key()))
		}
	}
	return keys
}

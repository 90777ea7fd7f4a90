package dependency

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

func operation(step *clusterapply.Step) string {
	if step.Op == diff.Create || step.Replace {
		return "CREATE"
	}
	return "UPDATE"
}

// intercepts reports whether the API server may call one of a configuration's webhooks for
// an operation on an object. In doubt it says yes, which only costs some concurrency.
func (a *app) intercepts(configuration, o *resources.Object, operation string) bool {
	if manifest.Kind(o).Group == manifest.AdmissionGroup {
		return false // the API server never sends these to a webhook
	}
	return slices.ContainsFunc(manifest.Maps(configuration.Object, "webhooks"), func(webhook map[string]any) bool {
		return slices.ContainsFunc(manifest.Maps(webhook, "rules"), func(rule map[string]any) bool { return ruleMatches(rule, o, operation) }) &&
			parseSelector(manifest.Map(webhook, "objectSelector")).Matches(labels.Set(o.GetLabels())) &&
			(o.GetNamespace() == "" || a.maySelectNamespace(manifest.Map(webhook, "namespaceSelector"), o.GetNamespace()))
	})
}

func ruleMatches(rule map[string]any, o *resources.Object, operation string) bool {
	gvk := o.GroupVersionKind()
	// Only a built-in kind's plural can be derived from its name.
	plural, _ := meta.UnsafeGuessKindToResource(gvk)
	return manifest.Lists(rule, "operations", operation) && manifest.Lists(rule, "apiGroups", gvk.Group) &&
		(!manifest.BuiltIn(gvk.Group) || manifest.Lists(rule, "resources", plural.Resource))
}

// maySelectNamespace knows all the labels of the app's own Namespaces, and only the name of any other.
func (a *app) maySelectNamespace(selector map[string]any, name string) bool {
	known := labels.Set{corev1.LabelMetadataName: name}
	if namespace := a.objects[manifest.NamespaceKey(name)]; namespace != nil {
		return parseSelector(selector).Matches(labels.Merge(namespace.GetLabels(), known))
	}
	requirements, _ := parseSelector(selector).Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return known.Has(r.Key()) && !r.Matches(known) })
}

// parseSelector returns a selector of everything for one that is missing or invalid. The server reports the latter.
func parseSelector(content map[string]any) labels.Selector {
	if selector, err := metav1.LabelSelectorAsSelector(manifest.As[metav1.LabelSelector](content)); err == nil {
		return selector
	}
	return labels.Everything()
}

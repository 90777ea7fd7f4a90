package manifest

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/pkg/resources"
)

// RequestedStorage returns the size that a PersistentVolumeClaim or a claim template asks for, or zero.
func RequestedStorage(claim map[string]any) *resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(Map(claim, "spec", "resources", "requests")["storage"]))
	return &size
}

// ClaimTemplates returns a StatefulSet's claim templates by name.
func ClaimTemplates(set *resources.Object) map[string]map[string]any {
	templates := map[string]map[string]any{}
	for _, template := range Maps(set.Object, "spec", "volumeClaimTemplates") {
		templates[String(template, "metadata", "name")] = template
	}
	return templates
}

// GrownClaimTemplates returns, by name, the new size of each claim template that is larger than before.
func GrownClaimTemplates(before, after *resources.Object) map[string]*resource.Quantity {
	grown, old := map[string]*resource.Quantity{}, ClaimTemplates(before)
	for name, template := range ClaimTemplates(after) {
		if size := RequestedStorage(template); old[name] != nil && size.Cmp(*RequestedStorage(old[name])) > 0 {
			grown[name] = size
		}
	}
	return grown
}

// ClaimTemplateOf returns the template that a StatefulSet made a claim from, or nothing. Such a claim is named TEMPLATE-SET-ORDINAL.
func ClaimTemplateOf(claim, set *resources.Object) string {
	if match := regexp.MustCompile(`^(.+)-` + regexp.QuoteMeta(set.GetName()) + `-\d+$`).FindStringSubmatch(claim.GetName()); match != nil {
		selector, _, _ := unstructured.NestedStringMap(set.Object, "spec", "selector", "matchLabels")
		// Another set's claim can have such a name too, but not this set's labels.
		if labels.SelectorFromSet(selector).Matches(labels.Set(claim.GetLabels())) {
			return match[1]
		}
	}
	return ""
}

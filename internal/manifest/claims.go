package manifest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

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

// MountedClaims returns the names of the claims that a workload's pods have as volumes.
func MountedClaims(workload *resources.Object) (claims []string) {
	for _, volume := range Maps(PodSpec(workload), "volumes") {
		if name := String(volume, "persistentVolumeClaim", "claimName"); name != "" {
			claims = append(claims, name)
		}
	}
	return claims
}

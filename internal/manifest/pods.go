package manifest

import "github.com/deployer/deployer/pkg/resources"

// PodSpec returns the spec of a workload's pods.
func PodSpec(workload *resources.Object) map[string]any {
	return Map(workload.Object, PodSpecPath(Kind(workload))...)
}

// DeletesClaims reports whether an object is a StatefulSet whose claims are deleted with it.
func DeletesClaims(o *resources.Object) bool {
	return Kind(o) == StatefulSet && String(o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

package manifest

import "github.com/deployer/deployer/pkg/resources"

// PodSpec returns the spec of a workload's pods.
func PodSpec(workload *resources.Object) map[string]any {
	return Map(workload.Object, PodSpecPath(Kind(workload))...)
}

// RunsPods reports whether an object is a pod, or of a built-in kind that makes pods.
func RunsPods(o *resources.Object) bool { return PodSpecPath(Kind(o)) != nil }

// PodTemplate returns a workload's template, or a pod itself.
func PodTemplate(workload *resources.Object) map[string]any {
	path := PodSpecPath(Kind(workload))
	return Map(workload.Object, path[:len(path)-1]...)
}

// UpdatesAllPods reports whether a workload's update strategy brings a new template to every pod.
func UpdatesAllPods(workload *resources.Object) bool {
	strategy := Map(workload.Object, "spec", "updateStrategy")
	return strategy["type"] != "OnDelete" && Int(strategy, 0, "rollingUpdate", "partition") == 0
}

// DeletesClaims reports whether an object is a StatefulSet whose claims are deleted with it.
func DeletesClaims(o *resources.Object) bool {
	return Kind(o) == StatefulSet && String(o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

package readiness

import (
	"cmp"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

const loadBalancer = "LoadBalancer"

// jobOrSuspended lets a Job that its manifest suspends, or allows no pods, count
// as ready. One that a queue or a person has suspended has yet to run.
func (j Judge) jobOrSuspended(o *resources.Object) State {
	state := job(o)
	if state.Status == Ongoing && isSuspended(o) && isSuspended(cmp.Or(j.Manifest, o)) {
		return State{Status: OK, Message: "Suspended"}
	}
	return state
}

func isSuspended(job *resources.Object) bool {
	spec := manifest.Map(job.Object, "spec")
	return spec["suspend"] == true || spec["parallelism"] == int64(0)
}

func job(o *resources.Object) State {
	if conditionOf(o, "Complete").isTrue() {
		return State{Status: OK, Message: "Completed"}
	}
	if c := conditionOf(o, "Failed"); c.isTrue() {
		return failed("Failed with reason %s: %s", c.text("reason"), c.text("message"))
	}
	if conditionOf(o, "Suspended").isTrue() {
		return ongoing("Suspended")
	}
	return ongoing("Waiting to complete (%d active, %d failed, %d succeeded)", count(o, "active"), count(o, "failed"), count(o, "succeeded"))
}

func (j Judge) pod(o *resources.Object) State {
	switch phase := cmp.Or(manifest.String(o.Object, "status", "phase"), "Pending"); phase {
	case "Succeeded":
		return ready
	case "Running":
		// After a change of its image a Pod stays Ready until the kubelet has seen that. Older kubelets
		// set no observedGeneration.
		if c := conditionOf(o, "Ready"); c["observedGeneration"] != nil && !isCurrent(o, c) {
			return unobserved(o)
		}
		return j.allTrue(o, "Initialized", "Ready", "PodScheduled")
	case "Failed", "Unknown":
		return failed("%s", withDetail("Phase is "+phase, condition(manifest.Map(o.Object, "status")).why()))
	default:
		return ongoing("%s", withDetail(phase, pendingReason(o)))
	}
}

func pendingReason(o *resources.Object) string {
	if c := conditionOf(o, "PodScheduled"); c["status"] == "False" {
		return c.why()
	}
	for _, list := range []string{"initContainerStatuses", "containerStatuses"} {
		for _, container := range manifest.Maps(o.Object, "status", list) {
			if why := condition(manifest.Map(container, "state", "waiting")).why(); why != "" {
				return why
			}
		}
	}
	return ""
}

func service(o *resources.Object) State {
	switch kind := manifest.String(o.Object, "spec", "type"); {
	case kind == "ExternalName":
		return ready
	case manifest.String(o.Object, "spec", "clusterIP") == "":
		return ongoing("ClusterIP is empty")
	case kind == loadBalancer && len(manifest.Maps(o.Object, "status", "loadBalancer", "ingress")) == 0:
		return ongoing("Load balancer ingress is empty")
	}
	return ready
}

func (j Judge) crd(o *resources.Object) State { return j.allTrue(o, "NamesAccepted", "Established") }

func (j Judge) apiService(o *resources.Object) State { return j.allTrue(o, "Available") }

// isCarvel reports whether kapp-controller reconciles the object.
func isCarvel(o *resources.Object) bool {
	switch o.GetKind() {
	case "App":
		return o.GetAPIVersion() == "kappctrl.k14s.io/v1alpha1"
	case "PackageInstall", "PackageRepository":
		return o.GetAPIVersion() == "packaging.carvel.dev/v1alpha1"
	}
	return false
}

func carvel(o *resources.Object) State {
	if !observed(o) {
		return unobserved(o)
	}
	if conditionOf(o, "Reconciling").isTrue() {
		return ongoing("Reconciling")
	}
	for _, step := range []string{"Reconcile", "Delete"} {
		if c := conditionOf(o, step+"Failed"); c.isTrue() {
			return failed("%s", withDetail(step+" failed", cmp.Or(manifest.String(o.Object, "status", "usefulErrorMessage"), c.why())))
		}
	}
	if manifest.Terminating(o) {
		return Leaving(o)
	}
	return ready
}

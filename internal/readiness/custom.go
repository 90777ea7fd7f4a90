package readiness

import (
	"cmp"
	"slices"
	"time"

	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// firstStatusTime is how long after its creation a custom resource is given to get a status.
const firstStatusTime = 5 * time.Second

// NoStatus is the message of a custom resource that counts as ready only because nothing has reported on it.
const NoStatus = "No status yet; is its controller running?"

func customResource(o *resources.Object) State {
	if conditionIsOutdated(o) {
		return unobserved(o)
	}
	result, err := kstatus.Compute(&o.Unstructured)
	switch {
	case err != nil:
		return ready // a status that kstatus cannot parse says nothing about readiness
	case result.Status == kstatus.FailedStatus:
		return failed("%s", cmp.Or(result.Message, "Stalled"))
	case result.Status == kstatus.InProgressStatus:
		return ongoing("%s", cmp.Or(result.Message, "Waiting to become ready"))
	}
	return ready
}

// conditionIsOutdated reports whether the condition that kstatus would go by is of an
// earlier generation. kstatus reads only the status's own observedGeneration.
func conditionIsOutdated(o *resources.Object) bool {
	deciding := conditionOf(o, "Ready")
	if stalled := conditionOf(o, "Stalled"); stalled.isTrue() {
		deciding = stalled
	}
	if deciding["observedGeneration"] == nil || isCurrent(o, deciding) || manifest.Map(o.Object, "status")["observedGeneration"] != nil {
		return false
	}
	// Without a status subresource, writing the condition itself raises the generation.
	return statusWasWritten(o)
}

// statusWasWritten reports whether anybody has written to the status subresource.
func statusWasWritten(o *resources.Object) bool {
	return slices.ContainsFunc(manifest.Maps(o.Object, "metadata", "managedFields"), func(entry map[string]any) bool { return entry["subresource"] == "status" })
}

// lacksFirstStatus reports whether a custom resource has no status, or only its schema's defaults.
func (j Judge) lacksFirstStatus(o *resources.Object) bool {
	return config.IsCustomGroup(manifest.Kind(o).Group) && !j.KappRules && !isCarvel(o) && j.waitRule(o) == nil &&
		conditionOf(o, "Ready") == nil && manifest.Map(o.Object, "status")["observedGeneration"] == nil && !statusWasWritten(o)
}

// firstStatus judges a custom resource whose controller is expected to report, and has not.
func (j Judge) firstStatus(o *resources.Object) State {
	if j.now().Sub(o.GetCreationTimestamp().Time) < firstStatusTime {
		return State{Status: Ongoing, Message: "Waiting for its first status", Timed: true}
	}
	return State{Status: OK, Message: NoStatus}
}

package readiness

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// needsReplicaSets reports whether judging the object takes its ReplicaSets.
func needsReplicaSets(o *resources.Object) bool {
	return manifest.HasAnnotation(o, names.MinimumReplicas) && manifest.Kind(o) == manifest.Deployment
}

func (j Judge) deployment(o *resources.Object, started time.Time, replicaSets []*resources.Object) State {
	wanted := replicas(o)
	progress, failure := conditionOf(o, "Progressing"), conditionOf(o, "ReplicaFailure")
	switch {
	case !observed(o):
		return unobserved(o)
	case manifest.Map(o.Object, "spec")["paused"] == true:
		return State{Status: OK, Message: "Deployment is paused"}
	case progress["status"] == "False" && wanted > 0 && !predatesSpec(progress, o, started):
		return failed("%s", withDetail("Deployment is not progressing", progress.why()))
	case failure.isTrue() && wanted > 0:
		return ongoing("%s", withDetail("Deployment has encountered replica failure", failure.why()))
	case needsReplicaSets(o) && wanted > 0:
		return minimumAvailable(o, replicaSets)
	}
	return j.deploymentReplicas(o, wanted)
}

func (j Judge) deploymentReplicas(o *resources.Object, wanted int64) State {
	updated := count(o, "updatedReplicas")
	switch {
	case count(o, "unavailableReplicas") > 0:
		return ongoing("Waiting for %d unavailable replicas", count(o, "unavailableReplicas"))
	case count(o, "readyReplicas") < wanted:
		return ongoing("Waiting for %d replicas to be ready", wanted-count(o, "readyReplicas"))
	case j.KappRules:
		return ready
	case updated < wanted:
		return ongoing("Waiting for %d replicas to be updated", wanted-updated)
	case count(o, "replicas") > updated:
		return ongoing("Waiting for %d old replicas to be deleted", count(o, "replicas")-updated)
	}
	return ready
}

// predatesSpec reports whether a condition is about an earlier rollout. The
// controller can observe a generation and still leave Progressing as it was.
// managedFields dates the spec by the cluster's own clock; without them, the
// start of the wait must do.
func predatesSpec(c condition, o *resources.Object, started time.Time) bool {
	var written time.Time
	for _, entry := range manifest.Maps(o.Object, "metadata", "managedFields") {
		at, _ := time.Parse(time.RFC3339, manifest.String(entry, "time"))
		if manifest.Map(entry, "fieldsV1", "f:spec") != nil && at.After(written) {
			written = at
		}
	}
	if written.IsZero() {
		written = started
	}
	updated, err := time.Parse(time.RFC3339, c.text("lastUpdateTime"))
	return err == nil && !updated.After(written)
}

func minimumAvailable(o *resources.Object, replicaSets []*resources.Object) State {
	text := manifest.Annotation(o, names.MinimumReplicas)
	share, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(text)), int(replicas(o)), false)
	if err != nil {
		return State{Status: Error, Message: fmt.Sprintf("Annotation %s must be a number or a percentage, not %q", names.MinimumReplicas, text)}
	}
	minimum := min(max(int64(share), 1), replicas(o))
	revision := manifest.Annotation(o, names.Revision)
	for _, set := range replicaSets {
		if !metav1.IsControlledBy(set, o) || manifest.Annotation(set, names.Revision) != revision {
			continue
		}
		if available := count(set, "availableReplicas"); available < minimum {
			return ongoing("Waiting for at least %d available replicas (currently %d available)", minimum, available)
		}
		return ready
	}
	return ongoing("Waiting for the ReplicaSet of revision %s", revision)
}

// rollout judges a StatefulSet or a DaemonSet, whose pods the given function counts.
func (j Judge) rollout(o *resources.Object, pods func(*resources.Object) State) State {
	switch {
	case !observed(o):
		return unobserved(o)
	case !j.KappRules && manifest.String(o.Object, "spec", "updateStrategy", "type") == "OnDelete":
		return ready
	}
	return pods(o)
}

func statefulSet(o *resources.Object) State {
	wanted := replicas(o)
	partition, _, _ := unstructured.NestedInt64(o.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
	switch {
	case count(o, "updatedReplicas") < wanted-partition:
		return ongoing("Waiting for %d replicas to be updated", wanted-partition-count(o, "updatedReplicas"))
	case count(o, "readyReplicas") < wanted:
		return ongoing("Waiting for %d replicas to be ready", wanted-count(o, "readyReplicas"))
	case count(o, "replicas") > wanted:
		return ongoing("Waiting for %d replicas to be deleted", count(o, "replicas")-wanted)
	}
	return ready
}

func daemonSet(o *resources.Object) State {
	if outdated := count(o, "desiredNumberScheduled") - count(o, "updatedNumberScheduled"); outdated > 0 {
		return ongoing("Waiting for %d updated pods to be scheduled", outdated)
	}
	if unavailable := count(o, "numberUnavailable"); unavailable > 0 {
		return ongoing("Waiting for %d unavailable pods", unavailable)
	}
	return ready
}

func replicas(o *resources.Object) int64 {
	if n, found, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); found {
		return n
	}
	return 1
}

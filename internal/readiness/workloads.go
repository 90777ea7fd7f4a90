package readiness

import (
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

var replicationController = schema.GroupKind{Kind: "ReplicationController"}

// needsReplicaSets reports whether judging the object takes its ReplicaSets.
func needsReplicaSets(o *resources.Object) bool {
	return manifest.HasAnnotation(o, names.MinimumReplicas) && manifest.Kind(o) == manifest.Deployment
}

func (j Judge) deployment(o *resources.Object) State {
	wanted := replicas(o)
	progress, failure := conditionOf(o, "Progressing"), conditionOf(o, "ReplicaFailure")
	switch {
	case !observed(o):
		return unobserved(o)
	case manifest.Map(o.Object, "spec")["paused"] == true:
		return State{Status: OK, Message: "Deployment is paused"}
	case progress["status"] == "False" && wanted > 0 && j.describesSpec(progress, o):
		return failed("%s", withDetail("Deployment is not progressing", progress.why()))
	case failure.isTrue() && wanted > 0:
		return ongoing("%s", withDetail("Deployment has encountered replica failure", failure.why()))
	case needsReplicaSets(o) && wanted > 0:
		return minimumAvailable(o, j.replicaSets)
	}
	state := j.deploymentReplicas(o, wanted)
	state.Timed = state.Status == Ongoing && progress["status"] == "False"
	return state
}

func (j Judge) deploymentReplicas(o *resources.Object, wanted int) State {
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

// describesSpec reports whether a Deployment's Progressing condition is about its
// present spec. After a change of the spec the controller leaves a False
// condition as it is until it sees progress, so the new spec gets a deadline of its own.
func (j Judge) describesSpec(c condition, o *resources.Object) bool {
	written := specWrittenAt(o)
	if j.Before != nil && j.Before.GetUID() == o.GetUID() && reflect.DeepEqual(j.Before.Object["spec"], o.Object["spec"]) {
		// A managedFields entry has one time for all its fields, which a change of metadata updates too. The spec is
		// unchanged, so use the time from before the deploy.
		written = specWrittenAt(j.Before)
	}
	if written.IsZero() {
		written = j.started
	}
	updated, err := time.Parse(time.RFC3339, c.text("lastUpdateTime"))
	deadline, hasDeadline, _ := unstructured.NestedInt64(o.Object, "spec", "progressDeadlineSeconds")
	return err != nil || updated.After(written) || hasDeadline && j.now().Sub(written) > time.Duration(deadline)*time.Second
}

// specWrittenAt returns when a manager of the spec last wrote, by the cluster's clock; zero without managedFields.
func specWrittenAt(o *resources.Object) (written time.Time) {
	for _, entry := range manifest.Maps(o.Object, "metadata", "managedFields") {
		at, _ := time.Parse(time.RFC3339, manifest.String(entry, "time"))
		if manifest.Map(entry, "fieldsV1", "f:spec") != nil && at.After(written) {
			written = at
		}
	}
	return written
}

func minimumAvailable(o *resources.Object, replicaSets []*resources.Object) State {
	text := manifest.Annotation(o, names.MinimumReplicas)
	share, err := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(text)), replicas(o), false)
	if err != nil {
		return State{Status: Error, Message: fmt.Sprintf("Annotation %s must be a number or a percentage, not %q", names.MinimumReplicas, text)}
	}
	minimum := min(max(share, 1), replicas(o))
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

// updatesPods is false with OnDelete. The controller then updates no pod by itself, but it still starts those that are missing.
func (j Judge) updatesPods(o *resources.Object) bool {
	return j.KappRules || manifest.String(o.Object, "spec", "updateStrategy", "type") != "OnDelete"
}

func (j Judge) statefulSet(o *resources.Object) State {
	partition := manifest.Int(o.Object, 0, "spec", "updateStrategy", "rollingUpdate", "partition")
	switch outdated := replicas(o) - partition - count(o, "updatedReplicas"); {
	case !observed(o):
		return unobserved(o)
	case j.updatesPods(o) && outdated > 0:
		return ongoing("Waiting for %d replicas to be updated", outdated)
	}
	return replicasUp(o)
}

func (j Judge) daemonSet(o *resources.Object) State {
	switch outdated := count(o, "desiredNumberScheduled") - count(o, "updatedNumberScheduled"); {
	case !observed(o):
		return unobserved(o)
	case j.updatesPods(o) && outdated > 0:
		return ongoing("Waiting for %d updated pods to be scheduled", outdated)
	case count(o, "numberUnavailable") > 0:
		return ongoing("Waiting for %d unavailable pods", count(o, "numberUnavailable"))
	}
	return ready
}

// replicaSet also judges a ReplicationController. Neither ever updates a pod.
func replicaSet(o *resources.Object) State {
	if !observed(o) {
		return unobserved(o)
	}
	state := replicasUp(o)
	if failure := conditionOf(o, "ReplicaFailure"); state.Status == Ongoing && failure.isTrue() {
		state.Message = withDetail(state.Message, failure.why())
	}
	return state
}

// replicasUp is ready when there are just the wanted pods, and each has been ready for minReadySeconds.
func replicasUp(o *resources.Object) State {
	switch wanted := replicas(o); {
	case count(o, "readyReplicas") < wanted:
		return ongoing("Waiting for %d replicas to be ready", wanted-count(o, "readyReplicas"))
	case manifest.Int(o.Object, 0, "spec", "minReadySeconds") > 0 && count(o, "availableReplicas") < wanted:
		return ongoing("Waiting for %d replicas to be available", wanted-count(o, "availableReplicas"))
	case count(o, "replicas") > wanted:
		return ongoing("Waiting for %d replicas to be deleted", count(o, "replicas")-wanted)
	}
	return ready
}

func replicas(o *resources.Object) int { return manifest.Int(o.Object, 1, "spec", "replicas") }

// Package inspect explains what is in the cluster: which objects controllers
// made for others, who manages which field, and why an object is stuck.
package inspect

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	replicationController = schema.GroupKind{Kind: "ReplicationController"}
	controllerRevision    = schema.GroupKind{Group: "apps", Kind: "ControllerRevision"}
	endpointSlice         = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
	event                 = schema.GroupKind{Kind: "Event"}
)

// workloads are the built-in kinds that make pods, directly or through one another.
var workloads = []schema.GroupKind{
	manifest.Deployment, manifest.ReplicaSet, manifest.StatefulSet, manifest.DaemonSet,
	manifest.CronJob, manifest.Job, replicationController,
}

// builtInChildren holds the kinds that Kubernetes' own controllers make for each kind.
var builtInChildren = map[schema.GroupKind][]schema.GroupKind{
	manifest.Deployment:   {manifest.ReplicaSet},
	manifest.ReplicaSet:   {manifest.Pod},
	replicationController: {manifest.Pod},
	manifest.StatefulSet:  {manifest.Pod, controllerRevision, manifest.PersistentVolumeClaim},
	manifest.DaemonSet:    {manifest.Pod, controllerRevision},
	manifest.CronJob:      {manifest.Job},
	manifest.Job:          {manifest.Pod},
	manifest.Service:      {endpointSlice},
}

// operatorChildren holds the kinds that operators usually make for a custom resource.
var operatorChildren = slices.Concat(workloads,
	[]schema.GroupKind{manifest.Pod, manifest.Service, manifest.ConfigMap, manifest.Secret, manifest.PersistentVolumeClaim})

func childKinds(o *resources.Object) []schema.GroupKind {
	switch kind := manifest.Kind(o); {
	case isCustom(kind):
		return operatorChildren
	case kind == manifest.Pod && slices.ContainsFunc(manifest.Maps(o.Object, "spec", "volumes"), isEphemeral):
		return []schema.GroupKind{manifest.PersistentVolumeClaim}
	default:
		return builtInChildren[kind]
	}
}

func isEphemeral(volume map[string]any) bool { return volume["ephemeral"] != nil }

func isCustom(kind schema.GroupKind) bool { return config.IsCustomGroup(kind.Group) }

// MayRunPods reports whether an object is a pod or could have pods among its descendants.
func MayRunPods(o *resources.Object) bool {
	return manifest.RunsPods(o) || isCustom(manifest.Kind(o))
}

// AsPod decodes a pod that the API server sent.
func AsPod(o *resources.Object) *corev1.Pod { return manifest.As[corev1.Pod](o.Object) }

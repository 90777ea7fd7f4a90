package manifest

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/deployer/deployer/pkg/resources"
)

// API groups that deployer treats specially.
const (
	RBACGroup      = "rbac.authorization.k8s.io"
	AdmissionGroup = "admissionregistration.k8s.io"
)

// PlaceholderBundle is a caBundle of one newline, which generators write to satisfy old schemas.
const PlaceholderBundle = "Cg=="

// Kinds that deployer treats specially.
var (
	Namespace             = schema.GroupKind{Kind: "Namespace"}
	ConfigMap             = schema.GroupKind{Kind: "ConfigMap"}
	Secret                = schema.GroupKind{Kind: "Secret"}
	Service               = schema.GroupKind{Kind: "Service"}
	ServiceAccount        = schema.GroupKind{Kind: "ServiceAccount"}
	Pod                   = schema.GroupKind{Kind: "Pod"}
	PersistentVolumeClaim = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	PersistentVolume      = schema.GroupKind{Kind: "PersistentVolume"}
	Deployment            = schema.GroupKind{Group: "apps", Kind: "Deployment"}
	StatefulSet           = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	DaemonSet             = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	ReplicaSet            = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	Job                   = schema.GroupKind{Group: "batch", Kind: "Job"}
	CronJob               = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	NetworkPolicy         = schema.GroupKind{Group: "networking.k8s.io", Kind: "NetworkPolicy"}
	CRD                   = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	APIService            = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

// Kind returns an object's group and kind.
func Kind(o *resources.Object) schema.GroupKind {
	return o.GroupVersionKind().GroupKind()
}

// HoldsData reports whether deleting an object also deletes other objects or stored data.
func HoldsData(o *resources.Object) bool {
	kind := Kind(o)
	return kind == Namespace || kind == CRD || kind == PersistentVolumeClaim || kind == PersistentVolume
}

// Expires reports whether an object is a Job with ttlSecondsAfterFinished, which Kubernetes deletes after it finishes.
func Expires(o *resources.Object) bool {
	return Kind(o) == Job && Map(o.Object, "spec")["ttlSecondsAfterFinished"] != nil
}

// BuiltIn reports whether Kubernetes itself serves an API group.
func BuiltIn(group string) bool {
	return group == CRD.Group || group == APIService.Group || scheme.Scheme.IsGroupRegistered(group)
}

// PodSpecPath returns where a kind keeps a pod's spec, or nil.
func PodSpecPath(kind schema.GroupKind) []string {
	switch kind {
	case Pod:
		return []string{"spec"}
	case Deployment, StatefulSet, DaemonSet, ReplicaSet, Job,
		schema.GroupKind{Kind: "ReplicationController"}:
		return []string{"spec", "template", "spec"}
	case CronJob:
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	}
	return nil
}

// NamespaceKey returns the key of a Namespace.
func NamespaceKey(name string) resources.Key { return resources.Key{Kind: Namespace.Kind, Name: name} }

// KindKey returns a key that stands for every object of a kind.
func KindKey(kind schema.GroupKind) resources.Key {
	return resources.Key{Group: kind.Group, Kind: kind.Kind}
}

package manifest

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/pkg/resources"
)

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *resources.Object) schema.GroupKind {
	return schema.GroupKind{Group: String(crd.Object, "spec", "group"), Kind: String(crd.Object, "spec", "names", "kind")}
}

// Version is one version of a CRD.
type Version struct {
	Served, Storage bool
	Schema          map[string]any
	// ReplicasField is the path that the scale subresource writes, such as .spec.replicas, if there is one.
	ReplicasField string
}

// Versions returns a CRD's versions by name, and none for nil.
func Versions(crd *resources.Object) map[string]Version {
	versions := map[string]Version{}
	if crd == nil {
		return versions
	}
	for _, item := range Maps(crd.Object, "spec", "versions") {
		versions[String(item, "name")] = Version{
			Served: item["served"] != false, Storage: item["storage"] == true, Schema: Map(item, "schema", "openAPIV3Schema"),
			ReplicasField: String(item, "subresources", "scale", "specReplicasPath"),
		}
	}
	return versions
}

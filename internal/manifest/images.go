package manifest

import (
	"maps"
	"slices"

	"github.com/deployer/deployer/pkg/resources"
)

// holdNoImages are the fields in which the key image is a label, or a disk's name.
var holdNoImages = []string{"metadata", "labels", "annotations", "nodeSelector", "matchLabels", "rbd", "csi", "flexVolume"}

// Images returns the container images that objects name, sorted and each once: those in pod templates, and
// in a custom resource's spec the texts under the keys image and imageName.
func Images(objects []*resources.Object) []string {
	found := map[string]bool{}
	var search func(value any)
	search = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				search(item)
			}
		case map[string]any:
			found[String(value, "image")], found[String(value, "imageName")], found[String(value, "image", "reference")] = true, true, true
			for key, inner := range value {
				if !slices.Contains(holdNoImages, key) {
					search(inner)
				}
			}
		}
	}
	for _, o := range objects {
		if kind := Kind(o); PodSpecPath(kind) != nil {
			search(PodSpec(o))
		} else if !BuiltIn(kind.Group) {
			search(o.Object["spec"])
		}
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

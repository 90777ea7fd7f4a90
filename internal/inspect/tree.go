package inspect

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Node is one row of a tree. A root's Depth is 0.
type Node struct {
	Object *resources.Object
	Depth  int
}

// Tree returns each object once, after its parent: its owner, or else the
// deployed object whose association label it inherited. Siblings are sorted by
// namespace, name and kind.
func Tree(objects []*resources.Object) []Node {
	objects = slices.Clone(objects)
	slices.SortStableFunc(objects, manifest.Compare)
	objects = slices.CompactFunc(objects, func(a, b *resources.Object) bool { return manifest.Compare(a, b) == 0 })

	parents := parentsOf(objects)
	children := map[*resources.Object][]*resources.Object{}
	for _, o := range objects {
		children[parents[o]] = append(children[parents[o]], o)
	}
	nodes := make([]Node, 0, len(objects))
	var descend func(parent *resources.Object, depth int)
	descend = func(parent *resources.Object, depth int) {
		for _, child := range children[parent] {
			nodes = append(nodes, Node{child, depth})
			descend(child, depth+1)
		}
	}
	descend(nil, 0)
	return nodes
}

// parentsOf gives each object at most one parent, and none that would close a cycle.
func parentsOf(objects []*resources.Object) map[*resources.Object]*resources.Object {
	byUID := map[types.UID]*resources.Object{}
	byAssociation := map[string]*resources.Object{}
	for _, o := range objects {
		byUID[o.GetUID()] = o
		if manifest.Deployed(o) {
			byAssociation[manifest.Label(o, names.AssociationLabel)] = o
		}
	}
	delete(byUID, "")
	delete(byAssociation, "")

	parents := map[*resources.Object]*resources.Object{}
	for _, o := range objects {
		parent := ownerAmong(byUID, o)
		if parent == nil && !manifest.Deployed(o) {
			parent = byAssociation[manifest.Label(o, names.AssociationLabel)]
		}
		ancestor := parent
		for ancestor != nil && ancestor != o {
			ancestor = parents[ancestor]
		}
		if ancestor == nil {
			parents[o] = parent
		}
	}
	return parents
}

// ownerAmong prefers an object's controller to its other owners.
func ownerAmong(byUID map[types.UID]*resources.Object, o *resources.Object) *resources.Object {
	owner := byUID[controllerOf(o).UID]
	for _, reference := range o.GetOwnerReferences() {
		owner = cmp.Or(owner, byUID[reference.UID])
	}
	return owner
}

// controllerOf returns the zero reference for an object that has no controller.
func controllerOf(o *resources.Object) metav1.OwnerReference {
	return ptr.Deref(metav1.GetControllerOfNoCopy(o), metav1.OwnerReference{})
}

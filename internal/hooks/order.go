package hooks

import (
	"cmp"
	"slices"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Manifest is a hook with its object.
type Manifest struct {
	*Hook
	Object *resources.Object
}

// Split separates the hooks from the ordinary manifests, and sorts them as they run.
func Split(objects []*resources.Object) (ordinary []*resources.Object, hooks []Manifest) {
	for _, o := range objects {
		if hook, _ := ParseHook(o); hook != nil {
			hooks = append(hooks, Manifest{hook, o})
		} else {
			ordinary = append(ordinary, o)
		}
	}
	slices.SortStableFunc(hooks, func(a, b Manifest) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(rank(a.Object), rank(b.Object)), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
	})
	return ordinary, hooks
}

// rank orders hooks of the same weight by kind, so that one which another may need comes first, whatever their names.
func rank(o *resources.Object) int {
	switch kind := manifest.Kind(o); {
	case kind == manifest.Namespace, kind == manifest.CRD:
		return 0
	case completes(o):
		return 4
	case !manifest.BuiltIn(kind.Group):
		return 3
	case manifest.IsRoleBinding(kind), manifest.HasAnnotation(o, "kubernetes.io/service-account.name"):
		return 2
	}
	return 1
}

// Objects returns the hooks' manifests.
func Objects(hooks []Manifest) []*resources.Object {
	return lists.Map(hooks, func(h Manifest) *resources.Object { return h.Object })
}

// Running returns the hooks of an action.
func Running(hooks []Manifest, action Action) []Manifest {
	return slices.DeleteFunc(slices.Clone(hooks), func(h Manifest) bool { return !h.RunsIn(action) })
}

// Earlier returns the objects that the hooks of any of the actions may have
// created, and not deleted, by the time that the ordinary objects are written.
func Earlier(hooks []Manifest, actions ...Action) []*resources.Object {
	return Objects(slices.DeleteFunc(slices.Clone(hooks), func(h Manifest) bool {
		return h.DeleteOnSuccess || !slices.ContainsFunc(actions, func(action Action) bool {
			before, _ := h.Runs(action)
			return before
		})
	}))
}

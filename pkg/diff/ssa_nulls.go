package diff

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// prunedToNull returns the parts of a custom resource that the apply would remove badly: when the
// last item of a map or list goes, the server leaves null in its place.
func (a *apply) prunedToNull() []fieldpath.Path {
	if manifest.BuiltIn(a.body.GroupVersionKind().Group) {
		return nil
	}
	staying := a.staying()
	dropped := fieldpath.NewSet()
	for _, leaf := range fields.Paths(a.ours().Leaves()) {
		block := fields.FirstMissing(a.body.Object, leaf)
		if list := a.emptiedList(block); list != nil && fields.Below(staying, list).Empty() {
			dropped.Insert(list)
		}
		// Narrow the block until it holds no other manager's field. A list item is always removed whole.
		for block != nil && block[len(block)-1].FieldName != nil && len(block) < len(leaf) && !fields.Below(staying, block).Empty() {
			block = leaf[:len(block)+1]
		}
		if block == nil || block[len(block)-1].FieldName == nil || !fields.Below(staying, block).Empty() {
			continue
		}
		value, found := fields.Get(a.change.Live.Object, block)
		if found && (!fields.IsScalar(value) || fields.IsEmpty(fields.Value(a.body.Object, block[:len(block)-1]))) {
			dropped.Insert(block)
		}
	}
	return fields.Paths(dropped)
}

// emptiedList returns the list that a missing item was in, if the body has it empty.
func (a *apply) emptiedList(item fieldpath.Path) fieldpath.Path {
	if item == nil || item[len(item)-1].FieldName != nil || !fields.Has(a.change.Live.Object, item) {
		return nil
	}
	if list, found := fields.Get(a.body.Object, item[:len(item)-1]); !found || !fields.IsEmpty(list) {
		return nil
	}
	return item[:len(item)-1]
}

// leavesNull reports whether the server accepted such a null, as it does in free-form data.
func (a *apply) leavesNull(result *resources.Object) bool {
	return slices.ContainsFunc(a.prunedToNull(), func(block fieldpath.Path) bool {
		value, found := fields.Get(result.Object, block)
		return fields.Value(result.Object, block[:len(block)-1]) == nil || value == nil && (found || fields.Has(a.body.Object, block))
	})
}

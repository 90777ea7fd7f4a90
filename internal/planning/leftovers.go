package planning

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// An apply removes only what we alone own, and what stays behind can make a
// valid manifest invalid: the defaults of a strategy that it has left, a
// caBundle in a block that it has dropped, a map that pruning turned to null, or
// a value whose type the CRD has changed.

// clearLeftovers tries the apply again with those cleared away: first what is
// nobody else's, then other managers' fields, each of which is a conflict. If
// neither helps it returns the outcome that it was given.
func (a *apply) clearLeftovers(ctx context.Context, result *resources.Object, refusal error) (*resources.Object, error) {
	if cluster.IsMalformed(refusal) {
		return nil, refusal
	}
	entries, conflicts, others := a.entries, a.change.Conflicts, a.others()
	unowned, foreign := fieldpath.NewSet(), fieldpath.NewSet()
	for _, block := range a.blamedBlocks(refusal) {
		if theirs := fields.Below(others.Union(), block); theirs.Empty() {
			unowned = unowned.Union(fields.Present(a.change.Live.Object, block))
		} else {
			foreign = foreign.Union(theirs).Union(outsideAtomic(fields.Present(a.change.Live.Object, block), theirs))
		}
	}
	misfits, err := a.ourMisfits(ctx)
	if err != nil {
		return nil, err
	}
	for i, set := range []*fieldpath.Set{unowned, foreign} {
		a.claim(set, func(fields.Entry) bool { return true })
		a.remove = a.prunedToNull()
		for _, misfit := range misfits {
			if !slices.ContainsFunc(a.remove, func(path fieldpath.Path) bool { return fields.Covers(path, misfit) }) {
				a.remove = append(a.remove, misfit)
			}
		}
		if set.Empty() && (i > 0 || len(a.remove) == 0) {
			continue
		}
		cleared, err := a.preview(ctx)
		if cluster.IsRefusal(err) {
			continue
		}
		for _, path := range fields.Paths(set.Intersection(others.Union()).Leaves()) {
			a.addConflict(ctx, path, others.Owning(path).Managers())
		}
		return cleared, err
	}
	a.entries, a.remove, a.change.Conflicts = entries, nil, conflicts
	return result, refusal
}

// outsideAtomic leaves out the parts of the values that are owned as a whole, which no entry may list.
func outsideAtomic(set, owned *fieldpath.Set) *fieldpath.Set {
	wholes := fields.Paths(owned.Leaves())
	return fields.Select(set, func(path fieldpath.Path) bool {
		return !slices.ContainsFunc(wholes, func(whole fieldpath.Path) bool { return len(whole) < len(path) && fields.Covers(whole, path) })
	})
}

// ourMisfits returns the values of a custom resource that only we manage and
// that no longer fit its CRD. The server applies nothing to such an object.
func (a *apply) ourMisfits(ctx context.Context) ([]fieldpath.Path, error) {
	if manifest.BuiltIn(a.body.GroupVersionKind().Group) {
		return nil, nil
	}
	schema, err := a.schema(ctx, a.change)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(schema.Misfits(a.atOurVersion()), func(path fieldpath.Path) bool {
		return fields.Below(a.ours(), path).Empty() || !fields.Below(a.others().Union(), path).Empty()
	}), nil
}

// blamedBlocks returns the live fields, absent from the body, that a refusal
// names or that lie beside what it names in a block that the manifest dropped.
func (a *apply) blamedBlocks(refusal error) []fieldpath.Path {
	if refusal == nil {
		return nil
	}
	live, named := a.change.Live.Object, refusedFields(refusal)
	blocks := a.namedPaths(refusal)
	for _, block := range slices.Clone(blocks) {
		blocks = append(blocks, a.defaultsBeside(block)...)
	}
	for _, path := range fields.Paths(a.ours()) {
		block := fields.FirstMissing(a.body.Object, path)
		if block == nil {
			continue
		}
		parent := fields.Positional(live, block[:len(block)-1]).String()
		if len(named) == 0 || slices.ContainsFunc(named, func(field string) bool { return strings.HasPrefix(field, parent) }) {
			blocks = append(blocks, block)
		}
	}
	released := a.entries.Applied(releasedManager)
	return slices.DeleteFunc(blocks, func(block fieldpath.Path) bool {
		return fields.Has(a.body.Object, block) || !fields.Has(live, block) || block[len(block)-1].FieldName == nil ||
			a.rules.at(block, nil).policy.keepsLive() || !fields.Below(released, block).Empty()
	})
}

// namedPaths resolves the fields that a refusal names.
func (a *apply) namedPaths(refusal error) []fieldpath.Path {
	var paths []fieldpath.Path
	for _, field := range refusedFields(refusal) {
		if pattern, err := fields.ParsePattern(field); err == nil {
			paths = append(paths, pattern.Resolve(a.change.Live.Object, a.body.Object, a.entries.Union())...)
		}
	}
	return paths
}

// defaultsBeside returns nobody's fields in the list item that has a field,
// such as the emptyDir of a volume that named no source.
func (a *apply) defaultsBeside(field fieldpath.Path) []fieldpath.Path {
	item := field[:max(len(field)-1, 0)]
	if len(item) == 0 || item[len(item)-1].Key == nil {
		return nil
	}
	value, _ := fields.Get(a.change.Live.Object, item)
	siblings, _ := value.(map[string]any)
	var unowned []fieldpath.Path
	for name := range siblings {
		if path := append(item.Copy(), fieldpath.FieldNameElement(name)); fields.Below(a.entries.Union(), path).Empty() {
			unowned = append(unowned, path)
		}
	}
	return unowned
}

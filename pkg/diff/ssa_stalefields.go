package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// An apply removes only the fields that we alone own. A stale field is one that
// stays although the manifest no longer fits it, and makes the result invalid:
//   - the rollingUpdate defaults of a Deployment that changes to Recreate
//   - an injected caBundle in a block that the manifest has dropped
//   - a map that the server turns to null when it removes the last key
//   - a value whose type the CRD has changed

// retryWithoutStaleFields previews the apply again with stale fields removed: first those that no
// other manager owns, then those of other managers, each of which becomes a conflict. If neither
// helps, it returns the result and refusal that it was given.
func (a *apply) retryWithoutStaleFields(ctx context.Context, result *resources.Object, refusal error) (*resources.Object, error) {
	if cluster.IsMalformed(refusal) {
		return nil, refusal
	}
	entries, conflicts, others := a.entries, a.change.Conflicts, a.others()
	unowned, foreign := fieldpath.NewSet(), fieldpath.NewSet()
	for _, block := range a.staleFields(refusal) {
		if theirs := fields.Below(others.Union(), block); theirs.Empty() {
			unowned = unowned.Union(fields.Present(a.change.Live.Object, block))
		} else {
			foreign = foreign.Union(theirs).Union(outsideAtomic(fields.Present(a.change.Live.Object, block), theirs))
		}
	}
	invalidValues, err := a.ourInvalidValues(ctx)
	if err != nil {
		return nil, err
	}
	for i, set := range []*fieldpath.Set{unowned, foreign} {
		a.takeOwnership(set, func(fields.Entry) bool { return true })
		a.remove = a.prunedToNull()
		for _, invalidValue := range invalidValues {
			if !slices.ContainsFunc(a.remove, func(path fieldpath.Path) bool { return fields.Covers(path, invalidValue) }) {
				a.remove = append(a.remove, invalidValue)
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
			managers := others.Owning(path).Managers()
			a.change.addConflict(Conflict{Managers: managers, Forced: a.mayTake(ctx, path, managers)}, path, a.body)
		}
		return cleared, err
	}
	a.entries, a.remove, a.change.Conflicts = entries, nil, conflicts
	return result, refusal
}

// outsideAtomic leaves out the paths inside atomic values, which a managedFields entry may not
// list.
func outsideAtomic(set, owned *fieldpath.Set) *fieldpath.Set {
	wholes := fields.Paths(owned.Leaves())
	return fields.Select(set, func(path fieldpath.Path) bool {
		return !slices.ContainsFunc(wholes, func(whole fieldpath.Path) bool { return len(whole) < len(path) && fields.Covers(whole, path) })
	})
}

// ourInvalidValues returns the values of a custom resource that only we own and that no longer fit
// its CRD. The server refuses every apply to such an object.
func (a *apply) ourInvalidValues(ctx context.Context) ([]fieldpath.Path, error) {
	if manifest.BuiltIn(a.body.GroupVersionKind().Group) {
		return nil, nil
	}
	schema, err := a.schema(ctx, a.change)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(schema.InvalidFields(a.atOurVersion()), func(path fieldpath.Path) bool {
		return fields.Below(a.ours(), path).Empty() || !fields.Below(a.others().Union(), path).Empty()
	}), nil
}

// staleFields returns the live fields that the body lacks and that may have caused a refusal:
// those that it names, and the blocks beside them that the manifest has dropped.
func (a *apply) staleFields(refusal error) []fieldpath.Path {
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
	released := a.entries.Applied(names.ReleasedManager)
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

// defaultsBeside returns the unowned fields of the list item that holds a field, such as the
// emptyDir that the server added to a volume without a source.
func (a *apply) defaultsBeside(field fieldpath.Path) []fieldpath.Path {
	item := field[:max(len(field)-1, 0)]
	if len(item) == 0 || item[len(item)-1].Key == nil {
		return nil
	}
	siblings, _ := fields.Value(a.change.Live.Object, item).(map[string]any)
	var unowned []fieldpath.Path
	for name := range siblings {
		if path := append(item.Copy(), fieldpath.FieldNameElement(name)); fields.Below(a.entries.Union(), path).Empty() {
			unowned = append(unowned, path)
		}
	}
	return unowned
}

// checkStaleFields fails if a put of the manifest would pass. Then no field is immutable: the
// apply was refused because of another manager's field, and the error names it.
func (m ssaMode) checkStaleFields(ctx context.Context, c *Change, refusal error) error {
	sent, result, err := m.tryPut(ctx, c, c.Desired)
	if sent == nil || cluster.IsStale(err) {
		return err
	} else if err != nil {
		return nil //nolint:nilerr // a refused put proves nothing
	}
	entries, err := fields.Decode(c.Live)
	if err != nil {
		return err
	}
	others := entries.Where(func(e fields.Entry) bool { return e.Manager != m.options.FieldManager })
	var near, all []string
	for _, path := range fields.Paths(others.Union().Leaves()) {
		if fields.Has(result.Object, path) {
			continue
		}
		text := fmt.Sprintf("%s (set by %s)", path, strings.Join(others.Owning(path).Managers(), ", "))
		all = append(all, text)
		parent := fields.Positional(c.Live.Object, path[:len(path)-1]).String()
		if slices.ContainsFunc(refusedFields(refusal), func(field string) bool { return strings.HasPrefix(field, parent) }) {
			near = append(near, text)
		}
	}
	if len(near) == 0 {
		near = all
	}
	if len(near) == 0 {
		return cluster.Says(refusal)
	}
	return fmt.Errorf("%w; the manifest is valid, but not beside a field that is not in it: remove %s from the live object", cluster.Says(refusal), strings.Join(near, " or "))
}

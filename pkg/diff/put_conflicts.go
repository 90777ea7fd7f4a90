package diff

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// The server reports no conflict for a put. This file finds them from managedFields.

// noteConflicts adds a conflict for each field that only others have set, and that the put would remove or reset.
// result is what the put would store.
func (m clientSide) noteConflicts(ctx context.Context, c *Change, result *resources.Object) error {
	entries, err := fields.Decode(c.Live)
	if err != nil {
		return err
	}
	live, after := m.view(c.Live), m.view(result)
	differs := func(other *resources.Object, path fieldpath.Path) bool {
		return holdsValue(fields.Value(live.Object, path)) && !fields.Same(live.Object, other.Object, path)
	}
	theirs := m.othersFields(c, entries)
	lost := slices.DeleteFunc(fields.Paths(theirs), func(path fieldpath.Path) bool { return !differs(after, path) })
	if len(lost) == 0 {
		return nil
	}
	resolved, err := m.resolveRules(c, m.rulesOf(c), nil, entries.Union())
	if err != nil {
		return err
	}
	ours := m.lastResult(ctx, c)
	for _, path := range lost {
		managers := managersOf(c, entries, path)
		if ours != nil && !differs(ours, path) || resolved.at(path, managers).policy == force || m.mayUndoEdit(c, path, managers) {
			continue
		}
		c.addConflict(Conflict{Managers: managers}, removedItem(after, path), after)
	}
	slices.SortStableFunc(c.Conflicts, func(a, b Conflict) int { return strings.Compare(a.Field, b.Field) })
	c.Conflicts = slices.CompactFunc(c.Conflicts, func(a, b Conflict) bool { return a.Field == b.Field })
	return nil
}

// othersFields returns the fields that no deploy of the object owns.
func (m clientSide) othersFields(c *Change, entries fields.Entries) *fieldpath.Set {
	deploys := entries.Where(func(e fields.Entry) bool {
		return e.Subresource == "" && (m.isOurs(e) || m.putsWholeObjects(e) || e.Manager == names.RestartManager ||
			c.input.adopting && (e.ByDeployTool() || e.Set.Has(m.labelPath())))
	})
	all, ours := entries.Union(), deploys.Union()
	if manifest.Kind(c.Live) == manifest.Secret {
		all, ours = stringDataAsData(all), stringDataAsData(ours)
	}
	if isScaled(c.Live) {
		// The server records no manager when the scale subresource changes replicas that no manifest has set.
		all.Insert(replicasPath)
	}
	return all.Leaves().Difference(ours)
}

func managersOf(c *Change, entries fields.Entries, path fieldpath.Path) []string {
	owners := entries.Where(func(e fields.Entry) bool {
		return e.Set.Has(path) || manifest.Kind(c.Live) == manifest.Secret && stringDataAsData(e.Set).Has(path)
	})
	if len(owners) == 0 {
		return []string{"unknown"}
	}
	return owners.Managers()
}

// lastResult returns what the last manifest would make of the object, or nil if that manifest is unknown.
// Its values are ours whoever owns them: a put takes over no field whose value it leaves as it is, so
// after an adoption or a restore the manifest's fields and their defaults stay with the earlier manager.
func (m clientSide) lastResult(ctx context.Context, c *Change) *resources.Object {
	previous := m.previous(ctx, c)
	if manifest.HasAnnotation(c.Live, names.Original) {
		// This also knows of a deploy that failed after it had written the object.
		previous = lastApplied(c.Live)
	}
	if previous == nil {
		return nil
	}
	previous.SetAPIVersion(c.Desired.GetAPIVersion())
	sent, result, err := m.tryPut(ctx, c, previous)
	switch {
	case sent == nil:
		return previous
	case err != nil:
		return m.withLikelyDefaults(ctx, c, m.view(sent))
	}
	return result
}

// mayUndoEdit reports whether the options let the put undo what people have done to a field, as an apply would.
func (m clientSide) mayUndoEdit(c *Change, path fieldpath.Path, managers []string) bool {
	if fields.Has(c.Desired.Object, path) {
		return m.arePeople(managers) && m.options.ForceEdits
	}
	return m.arePeople(managers) && m.options.RemoveEdits && !path.Equals(replicasPath)
}

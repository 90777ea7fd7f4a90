package diff

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// An edit is a field that a person has set on the live object, as with kubectl
// edit. Server-side apply leaves other managers' fields alone, so without the
// steps in this file neither a drift check nor a deploy would notice an added one.

// isEdit leaves out the subresources: to scale, or to write the status, is to act as a controller does.
func (f *Factory) isEdit(e fields.Entry) bool {
	return e.Subresource == "" && e.Manager != f.options.FieldManager && f.config.IsPerson(e.Manager)
}

// looksForEdits reports whether an object has to be searched for edits. It does not decode managedFields, which is costly.
func (f *Factory) looksForEdits(c *Change) bool {
	return f.options.RemoveEdits && c.Live != nil && slices.ContainsFunc(manifest.Maps(c.Live.Object, "metadata", "managedFields"),
		func(entry map[string]any) bool { return f.config.IsPerson(manifest.String(entry, "manager")) })
}

// takeEdits makes ours the fields that only people have set and that the
// manifest lacks. The apply then removes them, as it does any field that we drop.
func (a *apply) takeEdits() {
	// Whoever created the object again from a backup owns all of it, and has not added a thing.
	isEdit := func(e fields.Entry) bool { return a.isEdit(e) && !a.isRestorer(e) }
	controllers := a.entries.Where(func(e fields.Entry) bool { return !isEdit(e) && !e.Applies(a.options.FieldManager) }).Union()
	tracked := a.tracked(a.change.Live).Object
	added := fields.Select(a.entries.Where(isEdit).Union().Difference(controllers), func(path fieldpath.Path) bool {
		return !fields.Has(a.body.Object, path) && fields.Has(tracked, path) && !a.sparesEdit(path)
	})
	a.takeOwnership(added, isEdit)
}

// sparesEdit reports whether a field stays although a person has added it. To
// take the replicas away would scale to one, and the time of a restart would restart again.
func (a *apply) sparesEdit(path fieldpath.Path) bool {
	if path.Equals(replicasPath) || fields.Covers(path, restartPath) && fields.Has(a.change.Live.Object, restartPath) {
		return true
	}
	// A list item that holds a yielded field has to stay whole.
	whole := path
	if item := fields.EnclosingItem(path); !fields.Has(a.body.Object, item) {
		whole = item
	}
	return slices.ContainsFunc(a.rules, func(r rule) bool {
		return r.policy.keepsLive() && (fields.Covers(r.path, path) || fields.Covers(whole, r.path) && fields.Has(a.change.Live.Object, r.path))
	})
}

// arePeople reports whether a field is managed by people alone.
func (f *Factory) arePeople(managers []string) bool {
	return !slices.ContainsFunc(managers, func(manager string) bool { return !f.config.IsPerson(manager) })
}

// noteEdits says who made the edits that an update undoes, and when.
func (f *Factory) noteEdits(c *Change) {
	entries, _ := fields.Decode(c.Live) // An entry that cannot be read has failed the plan already.
	for _, entry := range entries.Where(f.isEdit) {
		var undone []string
		for _, leaf := range fields.Paths(entry.Set.Leaves()) {
			if !fields.Same(c.Before.Object, c.After.Object, leaf) {
				undone = append(undone, removedItem(c.After, leaf).String())
			}
		}
		if len(undone) == 0 {
			continue
		}
		who := entry.Manager
		if entry.Time != nil {
			who += " at " + entry.Time.UTC().Format(time.RFC3339)
		}
		c.Notes = append(c.Notes, fmt.Sprintf("edited by %s: %s", who, strings.Join(slices.Compact(undone), ", ")))
	}
}

// removedItem cuts a path after the first list item that an object lacks, so that the item is named once, and not field by field.
func removedItem(after *resources.Object, path fieldpath.Path) fieldpath.Path {
	for n := len(fields.FirstMissing(after.Object, path)); n > 0 && n <= len(path); n++ {
		if path[n-1].FieldName == nil {
			return path[:n]
		}
	}
	return path
}

package diff

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/manifest/fields"
)

// takeBackHotfixes makes ours alone the fields that a person has set and an earlier manifest has agreed with, once
// the body changes or drops them. Applying an equal value only shares a field, so the server would report a conflict
// for the change, and ignore the removal. A later edit takes the field out of our entry, and so conflicts as usual.
func (a *apply) takeBackHotfixes(ctx context.Context) {
	byPerson := func(e fields.Entry) bool { return e.Manager != a.options.FieldManager && a.config.IsPerson(e.Manager) }
	people := a.others().Where(byPerson)
	if len(people) == 0 {
		return
	}
	theirs := people.Union().Difference(a.others().Where(func(e fields.Entry) bool { return !byPerson(e) }).Union())
	ours, leaves := a.ours(), people.Union().Leaves()
	var dropped []fieldpath.Path
	for _, path := range fields.Paths(theirs.Intersection(ours)) {
		if !fields.Has(a.body.Object, path) {
			dropped = append(dropped, fields.FirstMissing(a.body.Object, path))
		}
	}
	// Whoever adds a block, such as a probe, also owns the defaults that the server puts into it.
	defaults := sync.OnceValue(func() func(fieldpath.Path) bool {
		if previous := a.previous(ctx, a.change); previous != nil {
			return a.defaultsOf(ctx, previous)
		}
		return func(fieldpath.Path) bool { return false }
	})
	a.takeOwnership(fields.Select(theirs, func(path fieldpath.Path) bool {
		isDropped := slices.ContainsFunc(dropped, func(whole fieldpath.Path) bool { return fields.Covers(whole, path) })
		switch {
		case a.rules.at(path, people.Owning(path).Managers()).policy.keepsLive() || len(a.rules.inside(path)) > 0:
			return false
		case !leaves.Has(path):
			return isDropped
		}
		return (isDropped || a.changesValue(path)) && (ours.Has(path) || defaults()(path))
	}), byPerson)
}

// changesValue reports whether the body has another value for a field than the live object.
func (a *apply) changesValue(path fieldpath.Path) bool {
	value, found := fields.Get(a.body.Object, path)
	if fields.IsScalar(value) {
		return found && !satisfiedAt(a.change.Live, a.body, path)
	}
	return found && !fields.Same(a.change.Live.Object, a.body.Object, path)
}

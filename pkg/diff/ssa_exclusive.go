package diff

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// Some fields exclude each other, such as a variable's value and valueFrom.
// If another manager has replaced our field with one that we yield, applying ours
// again would make the object invalid, so the body leaves it out.

// retryWithoutExclusiveFields previews a refused apply again without such fields. If that does not
// help, it returns the result and refusal that it was given.
func (a *apply) retryWithoutExclusiveFields(ctx context.Context, result *resources.Object, refusal error) (*resources.Object, error) {
	excluded := a.excludedFields(ctx, refusal)
	if len(excluded) == 0 {
		return result, refusal
	}
	body, conflicts := a.body.Clone(), a.change.Conflicts
	for _, path := range excluded {
		fields.Remove(a.body.Object, path)
	}
	yielded, err := a.preview(ctx)
	if cluster.IsRefusal(err) {
		a.body, a.change.Conflicts = body, conflicts
		return result, refusal
	}
	a.change.omitsExclusiveField = true
	for _, path := range excluded {
		a.change.Notes = append(a.change.Notes, fmt.Sprintf("leaves out %s, since a yielded field has taken its place", path))
	}
	return yielded, err
}

// excludedFields returns the fields that we deployed before and that the live object has lost,
// where the refusal names a yielded field of another manager beside them.
func (a *apply) excludedFields(ctx context.Context, refusal error) []fieldpath.Path {
	others := a.others()
	isYielded := func(leaf fieldpath.Path) bool {
		return a.rules.at(leaf, others.Owning(leaf).Managers()).policy.keepsLive()
	}
	lost := fieldpath.NewSet()
	for _, named := range a.namedPaths(refusal) {
		if len(named) < 2 || !slices.ContainsFunc(fields.Paths(fields.Below(others.Union(), named).Leaves()), isYielded) {
			continue
		}
		previous, parent := a.previous(ctx, a.change), named[:len(named)-1]
		written, _ := fields.Value(a.body.Object, parent).(map[string]any)
		for name := range written {
			path := append(parent.Copy(), fieldpath.FieldNameElement(name))
			if previous != nil && fields.Has(previous.Object, path) && !fields.Has(a.change.Live.Object, path) {
				lost.Insert(path)
			}
		}
	}
	return fields.Paths(lost)
}

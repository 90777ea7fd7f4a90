package planning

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
// Where somebody has swapped ours for a yielded one, ours has to stay away too.

// yieldToRivals tries a refused apply again without the displaced fields. If
// that does not help it returns the outcome that it was given.
func (a *apply) yieldToRivals(ctx context.Context, result *resources.Object, refusal error) (*resources.Object, error) {
	displaced := a.displaced(ctx, refusal)
	if len(displaced) == 0 {
		return result, refusal
	}
	body, conflicts := a.body.Clone(), a.change.Conflicts
	for _, path := range displaced {
		fields.Remove(a.body.Object, path)
	}
	yielded, err := a.preview(ctx)
	if cluster.IsRefusal(err) {
		a.body, a.change.Conflicts = body, conflicts
		return result, refusal
	}
	a.change.followsRival = true
	for _, path := range displaced {
		a.change.Notes = append(a.change.Notes, fmt.Sprintf("leaves out %s, since a yielded field has taken its place", path))
	}
	return yielded, err
}

// displaced returns the fields that we deployed before and the live object has
// lost, beside a yielded field of somebody else's that a refusal names.
func (a *apply) displaced(ctx context.Context, refusal error) []fieldpath.Path {
	others := a.others()
	isYielded := func(leaf fieldpath.Path) bool {
		return a.rules.at(leaf, others.Owning(leaf).Managers()).policy.keepsLive()
	}
	lost := fieldpath.NewSet()
	for _, rival := range a.namedPaths(refusal) {
		if len(rival) < 2 || !slices.ContainsFunc(fields.Paths(fields.Below(others.Union(), rival).Leaves()), isYielded) {
			continue
		}
		previous, parent := a.previous(ctx, a.change), rival[:len(rival)-1]
		value, _ := fields.Get(a.body.Object, parent)
		written, _ := value.(map[string]any)
		for name := range written {
			path := append(parent.Copy(), fieldpath.FieldNameElement(name))
			if previous != nil && fields.Has(previous.Object, path) && !fields.Has(a.change.Live.Object, path) {
				lost.Insert(path)
			}
		}
	}
	return fields.Paths(lost)
}

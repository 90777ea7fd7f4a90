package kapp

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Conflict is an approved update that would now change something else.
type Conflict struct{ Approved, Now *diff.Change }

// Recheck judges a plan that was made again after another deploy came in between. As for kapp, an
// approval holds while each update's diff stays the same, and one that does not is a conflict.
// If the plan differs in any other way, there is neither an approval nor a conflict.
func Recheck(approved, again []*clusterapply.Step) (holds bool, conflict *Conflict) {
	earlier := map[resources.Key]*diff.Change{}
	for _, step := range approved {
		earlier[step.Object().Key()] = step.Change
	}
	holds = true
	for _, step := range again {
		switch was := earlier[step.Object().Key()]; {
		case step.Op == diff.Noop, was != nil && was.Fingerprint() == step.Fingerprint():
		case was == nil || !plainUpdate(was) || !plainUpdate(step.Change) || was.Live.GetUID() != step.Live.GetUID():
			holds = false
		case !sameDiff(was, step.Change):
			return false, &Conflict{was, step.Change}
		}
	}
	return holds, nil
}

func plainUpdate(c *diff.Change) bool {
	return c.Op == diff.Update && !c.Replace && len(c.Conflicts) == 0 && c.Before != nil && c.After != nil
}

// sameDiff takes the values from the objects themselves, because those of the sides may be masked.
func sameDiff(a, b *diff.Change) bool {
	paths := fields.Changed(a.Before.Object, a.After.Object)
	if !reflect.DeepEqual(a.Desired.Object, b.Desired.Object) ||
		!fieldpath.NewSet(paths...).Equals(fieldpath.NewSet(fields.Changed(b.Before.Object, b.After.Object)...)) {
		return false
	}
	return !slices.ContainsFunc(paths, func(path fieldpath.Path) bool {
		was, _ := fields.Get(a.Live.Object, path)
		is, _ := fields.Get(b.Live.Object, path)
		return !reflect.DeepEqual(was, is)
	})
}

// Report returns kapp's error. It quotes the server's answer to the approved write, which a dry run gets without harm.
func (c *Conflict) Report(ctx context.Context, client *cluster.Client, changedLines string) error {
	o, says := c.Approved.Desired, ""
	if write := c.Approved.Requests(); write != nil {
		if _, err := write.DryRun(ctx, client); cluster.IsStale(err) {
			says = fmt.Sprintf("Updating resource %s: %v: ", o, cluster.Says(err))
		}
	}
	return fmt.Errorf("update %s: Failed to update due to resource conflict (approved diff no longer matches): %sRecalculated diff:%s", o, says, changedLines)
}

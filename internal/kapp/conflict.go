package kapp

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Conflict is an approved update that would now change something else.
type Conflict struct{ Approved, Now *diff.Change }

// Recheck compares an approved plan with the one that was made again after another deploy changed the app. As in kapp,
// the approval holds if each update's diff is the same, and an update whose diff differs is a conflict. If the plans
// differ in any other way, it returns false and no conflict.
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
		case was.EffectFingerprint() != step.EffectFingerprint():
			return false, &Conflict{was, step.Change}
		}
	}
	return holds, nil
}

func plainUpdate(c *diff.Change) bool {
	return c.Op == diff.Update && !c.Replace && len(c.Conflicts) == 0 && c.Before != nil && c.After != nil
}

// Report returns kapp's conflict error. That quotes the server's response to the approved write, so Report
// sends the write as a dry run.
func (c *Conflict) Report(ctx context.Context, client *cluster.Client, changedLines string) error {
	o, says := c.Approved.Desired, ""
	if write := c.Approved.Requests(); write != nil {
		if _, err := write.DryRun(ctx, client); cluster.IsStale(err) {
			says = fmt.Sprintf("Updating resource %s: %v: ", o, cluster.Says(err))
		}
	}
	return fmt.Errorf("update %s: Failed to update due to resource conflict (approved diff no longer matches): %sRecalculated diff:%s", o, says, changedLines)
}

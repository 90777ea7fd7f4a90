package planning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Replan plans an approved change again from the object as it is now. It
// fails unless the result does no more than what was approved. settling says
// that the object's CRD may not have taken effect yet.
func (f *Factory) Replan(ctx context.Context, approved *Change, settling bool) (*Change, error) {
	in := approved.input
	in.Digest, in.Upcoming, in.Settling = "", in.Upcoming.Done(), settling
	var err error
	if in.Live, err = f.client.Get(ctx, cluster.RefTo(in.Desired)); err != nil {
		return nil, err
	}
	if err := f.checkSameObject(approved, in.Live); err != nil {
		return nil, err
	}
	if in.Live != nil {
		in.Adopting = manifest.Label(in.Live, f.settings.LabelKey) != f.settings.LabelValue
		// A hook that exists now and did not before is the one that we have just made.
		in.Recreate = in.Recreate && approved.Live != nil && approved.Live.GetUID() == in.Live.GetUID()
	}
	again, err := f.Plan(ctx, in)
	if err != nil {
		return nil, err
	}
	// A diff may be a guess, but a delete may not.
	if again.Replace && again.Accuracy != "" {
		if err := f.probeCreate(ctx, again); err != nil {
			return nil, err
		}
	}
	if beyond := exceeds(again, approved); beyond != "" {
		return nil, fmt.Errorf("Failed to update due to resource conflict (approved diff no longer matches): %s; run the deploy again to review it", beyond)
	}
	return again, nil
}

func (f *Factory) checkSameObject(approved *Change, live *resources.Object) error {
	owner := func(o *resources.Object) string { return manifest.Label(o, f.settings.LabelKey) }
	switch {
	case live != nil && approved.Live != nil && owner(live) != owner(approved.Live) && owner(live) != f.settings.LabelValue:
		return errors.New("it has left the app, or gone to another, since the plan was made")
	case approved.Op == diff.Update && !approved.Replace:
		if live == nil || live.GetUID() != approved.Live.GetUID() {
			return errors.New("it was deleted after the plan was made; run the deploy again")
		}
	case live == nil || approved.Live != nil && live.GetUID() == approved.Live.GetUID():
	default:
		// Our own create may have gone through with its answer lost.
		fallsBack := approved.Strategy == diff.FallbackOnUpdate || approved.Strategy == diff.FallbackOnUpdateOrNoop
		if owner(live) != f.settings.LabelValue && (owner(live) != "" || !fallsBack) {
			return errors.New("it already exists: somebody else created it after the plan was made")
		}
	}
	return nil
}

// exceeds says what a change does beyond an approved one, or nothing.
func exceeds(c, approved *Change) string {
	for _, conflict := range c.Conflicts {
		reviewed := slices.ContainsFunc(approved.Conflicts, func(a diff.Conflict) bool {
			return a.Field == conflict.Field && slices.Equal(a.Managers, conflict.Managers)
		})
		if !conflict.Forced || !reviewed {
			return fmt.Sprintf("%s is now managed by %s", conflict.Field, strings.Join(conflict.Managers, ", "))
		}
	}
	switch {
	case c.Immutable != nil && !c.Replace:
		return fmt.Sprintf("%s cannot be changed in place: %s", strings.Join(c.Immutable.Fields, ", "), c.Immutable.Reason)
	case c.Replace && manifest.Protected(c.Live):
		return "it would be replaced, but is annotated " + names.Protect
	case c.Replace && !approved.Replace && (approved.Accuracy == "" || manifest.HoldsData(c.Live)):
		return "it would now have to be replaced"
	case approved.Op != diff.Update || approved.Replace || approved.Accuracy != "":
		return "" // there was no exact diff to hold it to
	}
	var moved []string
	for path, effect := range c.effects {
		if approved.effects[path] != effect {
			moved = append(moved, path)
		}
	}
	if slices.Sort(moved); len(moved) > 0 {
		return "Recalculated diff: it would now also change " + strings.Join(moved, ", ")
	}
	return ""
}

// Fingerprint identifies a change and the object that it starts from, leaving
// out its status and the fields that the policies leave to others.
func (f *Factory) Fingerprint(c *Change) string {
	if c.Live == nil {
		return digest.Of(c.Op, c.Desired.Object)
	}
	live := f.tracked(c.Live).Clone()
	var desired map[string]any
	if c.Desired != nil {
		desired = c.Desired.Object
		entries, _ := fields.Decode(c.Live)
		resolved, _ := f.resolveRules(c, f.declaredRules(c.Desired), f.config.PrefersExisting(c.Desired, c.Live), entries.Union())
		for _, r := range resolved {
			if r.policy.keepsLive() {
				fields.Omit(live.Object, r.path)
			}
		}
	}
	var conflicts []string
	for _, conflict := range c.Conflicts {
		conflicts = append(conflicts, conflict.Field+" "+strings.Join(conflict.Managers, " "))
	}
	slices.Sort(conflicts)
	return digest.Of(c.Op, c.Replace, c.Live.GetUID(), live.Object, desired, conflicts)
}

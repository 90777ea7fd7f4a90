package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// Replan plans an approved change again, from the object as it is now. It fails if the result does
// more than what was approved. serverMayLag says that the object's CRD may not have taken effect
// yet.
func (c *Change) Replan(ctx context.Context, serverMayLag bool) (*Change, error) {
	f, in, approved := c.factory, c.input, c
	if f == nil || in.Desired == nil {
		return nil, errors.New("the change was not made from a manifest")
	}
	// The earlier changes have been made by now.
	in.Digest, in.upcoming, in.serverMayLag = "", upcoming{crds: in.upcoming.crds}, serverMayLag
	var err error
	if in.Live, err = f.client.Get(ctx, cluster.RefTo(in.Desired)); err != nil {
		return nil, err
	}
	if err := f.checkSameObject(ctx, approved, in.Live); err != nil {
		return nil, err
	}
	if in.Live != nil {
		in.adopting = in.retaking || manifest.Label(in.Live, f.options.LabelKey) != f.options.LabelValue
		// A hook that exists now and did not before is the one that we have just made.
		in.Recreate = in.Recreate && approved.Live != nil && approved.Live.GetUID() == in.Live.GetUID()
	}
	again, err := f.planCurrent(ctx, in)
	if err != nil {
		return nil, err
	}
	// Never delete an object on the strength of a local merge: the server must accept its replacement.
	if again.Replace && again.Accuracy != "" {
		if err := f.checkCreatable(ctx, again); err != nil {
			return nil, err
		}
	}
	if beyond := exceeds(again, approved); beyond != "" {
		return nil, c.stale("Failed to update due to resource conflict (approved diff no longer matches): %s; run the deploy again to review it", beyond)
	}
	return again, nil
}

// stale returns the refusal of an approved change that no longer holds.
func (c *Change) stale(format string, args ...any) error {
	return &refusal.Error{Reason: refusal.Stale, Objects: []resources.Key{c.Desired.Key()}, Err: fmt.Errorf(format, args...)}
}

func (f *Factory) checkSameObject(ctx context.Context, approved *Change, live *resources.Object) error {
	owner := func(o *resources.Object) string { return manifest.Label(o, f.options.LabelKey) }
	switch {
	case live != nil && approved.Live != nil && owner(live) != owner(approved.Live) && owner(live) != f.options.LabelValue:
		return approved.stale("it has left the app, or gone to another, since the plan was made")
	case approved.Op == Update && !approved.Replace:
		if live == nil || live.GetUID() != approved.Live.GetUID() {
			return approved.stale("it was deleted after the plan was made; run the deploy again")
		}
	case live == nil || approved.Live != nil && live.GetUID() == approved.Live.GetUID():
	default:
		// Our own create may have gone through with its answer lost.
		fallsBack := approved.Strategy == FallbackOnUpdate || approved.Strategy == FallbackOnUpdateOrNoop ||
			!f.options.Lenient && manifest.MadeWithNamespace(live.Key()) && approved.input.upcoming.lacksNamespace(live)
		if mayTake := fallsBack && (owner(live) == "" || f.options.OverrideOwnership); owner(live) != f.options.LabelValue && !mayTake {
			return f.alreadyExists(ctx, approved, live)
		}
	}
	return nil
}

// alreadyExists begins as the server's own answer to a create does, which scripts look for.
func (f *Factory) alreadyExists(ctx context.Context, approved *Change, live *resources.Object) error {
	kinds, err := f.client.Kinds(ctx)
	if err != nil {
		return err
	}
	kind, _ := kinds.Closest(live.GroupVersionKind())
	resource := schema.GroupResource{Group: kind.Group, Resource: kind.Resource}
	return approved.stale("%s %q already exists: somebody else created it after the plan was made", resource, live.GetName())
}

// exceeds says what a change does beyond an approved one, or nothing.
func exceeds(c, approved *Change) string {
	for _, conflict := range c.Conflicts {
		reviewed := slices.ContainsFunc(approved.Conflicts, func(a Conflict) bool {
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
	case c.Replace && approved.Replace && approved.write.OrphanDependents && !c.write.OrphanDependents:
		return "its pods would now be deleted with it"
	case approved.Op != Update || approved.Replace || approved.Accuracy != "":
		return "" // no exact diff was approved, so there is none to compare with
	}
	return furtherEffects(c, approved)
}

// furtherEffects names the fields that an update changes otherwise than the approved one, or nothing.
func furtherEffects(c, approved *Change) string {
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

// MayPassLater reports whether another change of the same deploy, once the server
// has noticed it, may lift a refusal of this one.
func (c *Change) MayPassLater(refusal error) bool {
	return c.input.upcoming.explains(c.Desired, refusal)
}

// ReleaseFields returns the patch that package clusterapply sends after the
// change's write, to give up create-only fields. It is nil if there are none.
func (c *Change) ReleaseFields(ctx context.Context, stored *resources.Object) (*write.Ownership, error) {
	if c.factory == nil {
		return nil, nil
	}
	return c.factory.mode.releaseFields(ctx, c, stored)
}

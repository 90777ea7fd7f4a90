package planning

import (
	"context"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// A digest covers all that decides what a write would do, so an object whose
// digest is the stored one needs no dry run. An unchanged deploy makes one for
// every object, and little else. It is only a cache, and may be empty.

// Digest returns the digest for the next plan. stored is the answer to the
// change's write, or nil if it had none.
func (f *Factory) Digest(ctx context.Context, c *Change, stored *resources.Object) string {
	if c.followsRival {
		return ""
	}
	if stored == nil || c.Strategy == diff.Skip {
		return c.digest
	}
	after := f.after(c, stored)
	if f.mode != diff.SSA {
		if (c.Op == diff.Create || c.Replace) && f.rebaseDropsFields(after) {
			return "" // a creation knows no rebase rules, so the next deploy has an update to make
		}
		return f.putDigest(after)
	}
	a := f.newApply(after)
	current, err := a.digest(ctx)
	if err == nil && a.edited() {
		// This is the handover. Its own answer may hold others' later edits, which no digest may vouch for.
		items, _ := a.entries.Encode()
		after.Live, a.stored = manifest.Shallow(stored), a.entries
		after.Live.SetManagedFields(items)
		current, _ = a.digest(ctx)
	}
	return current
}

func (f *Factory) rebaseDropsFields(c *Change) bool {
	if !f.config.HasOwnRebaseRules() {
		return false
	}
	rebased, err := f.rebase(c, c.Desired)
	return err != nil || !fields.Satisfies(rebased.Object, f.view(c.Desired).Object)
}

// putDigest has two halves: the live object, and what made it.
func (f *Factory) putDigest(c *Change) string {
	if f.mode == diff.Rebase {
		return ""
	}
	// With the built-in rules alone, the manifest and the live object decide the body.
	var body map[string]any
	if f.config.HasOwnRebaseRules() || len(f.declaredRules(c.Desired)) > 0 {
		rebased, err := f.rebase(c, c.Desired)
		if err != nil {
			return ""
		}
		body = f.tracked(rebased).Object
	}
	return digest.Of(c.Live.GetUID(), f.tracked(c.Live).Object) + " " + digest.Of(f.view(c.Desired).Object, body)
}

// tracked returns a view without the fields whose changes are no drift.
func (f *Factory) tracked(o *resources.Object) *resources.Object {
	view := f.view(o)
	f.config.DropUntracked(view)
	if len(manifest.Map(view.Object, "metadata", "annotations")) == 0 {
		delete(manifest.Map(view.Object, "metadata"), "annotations")
	}
	return view
}

func drifted(stored, current string) bool {
	live, _, _ := strings.Cut(current, " ")
	return !strings.HasPrefix(stored, live+" ")
}

// digest covers the body, our entry and the live values that it lists. It is
// empty where ownership has to be edited first. Without policies, the manifest
// stands for the body, and the entries need no decoding.
func (a *apply) digest(ctx context.Context) (string, error) {
	live, body := a.change.Live, a.view(a.change.Desired)
	if a.hasPolicies() {
		if err := a.settleOwnership(ctx); err != nil || a.edited() {
			return "", err
		}
		body = a.body
	}
	ours, alsoUpdated := a.appliedFields(live)
	if len(ours) == 0 || alsoUpdated {
		return "", nil
	}
	return digest.Of(live.GetUID(), body.Object, ours, fields.Extract(live.Object, ours)), nil
}

// appliedFields returns our apply entry undecoded, and whether we have an update entry too.
func (f *Factory) appliedFields(live *resources.Object) (fieldsV1 map[string]any, alsoUpdated bool) {
	for _, entry := range manifest.Maps(live.Object, "metadata", "managedFields") {
		switch {
		case entry["manager"] != f.settings.Manager || entry["subresource"] != nil:
		case entry["operation"] == "Apply":
			fieldsV1 = manifest.Map(entry, "fieldsV1")
		default:
			alsoUpdated = true
		}
	}
	return fieldsV1, alsoUpdated
}

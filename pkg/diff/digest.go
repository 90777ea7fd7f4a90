package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/pkg/resources"
)

// Digest returns a value for the next deploy's [Input]. It covers all that decides
// what a write would do, so an object whose digest is unchanged needs no dry run.
// It is only a cache, and may be empty. stored is the server's response to the
// change's write, or nil if there was none.
func (c *Change) Digest(ctx context.Context, stored *resources.Object) string {
	switch {
	case c.factory == nil || c.omitsExclusiveField:
		return ""
	case stored == nil || c.Strategy == Skip:
		return c.digest
	}
	return c.factory.mode.digest(ctx, c, stored)
}

// redeploy returns the change that the next deploy of the same manifest would start from.
func (c *Change) redeploy(stored *resources.Object) *Change {
	return &Change{Desired: c.Desired, Live: stored, factory: c.factory, input: Input{
		upcoming: c.input.upcoming, autoscalerRules: c.input.autoscalerRules, keptByRebase: c.input.keptByRebase,
	}}
}

// Fingerprint identifies a change and the object that it starts from, so that a saved plan can
// tell whether it still holds. It leaves out the status, and the fields that are left to other
// managers.
func (c *Change) Fingerprint() string {
	if c.factory == nil {
		return digest.Of(c.Object().GetUID())
	}
	if c.Live == nil {
		return digest.Of(c.Op, c.Desired.Object)
	}
	return c.fingerprintFrom(c.unsharedLive())
}

// EffectFingerprint is like Fingerprint, but covers only the live values that the change overwrites
// or deletes. So it stays the same while an autoscaler or anybody else changes other fields.
func (c *Change) EffectFingerprint() string {
	switch {
	case c.factory == nil || c.Live == nil:
		return c.Fingerprint()
	case c.Op == Update && !c.Replace && c.effects != nil:
		return c.fingerprintFrom(c.effects)
	}
	live := c.unsharedLive()
	if c.Desired == nil || !fields.Has(c.Desired.Object, replicasPath) {
		fields.Remove(live, replicasPath)
	}
	return c.fingerprintFrom(live)
}

// unsharedLive returns a copy of the live content without the fields that are left to other managers.
func (c *Change) unsharedLive() map[string]any {
	f, resolved := c.factory, rules(nil)
	if c.Desired != nil {
		entries, _ := fields.Decode(c.Live)
		resolved, _ = f.resolveRules(c, f.rulesOf(c), f.keptByRebase(c), entries.Union())
	}
	return resolved.withoutKept(f.tracked(c.Live)).Object
}

func (c *Change) fingerprintFrom(live map[string]any) string {
	var desired map[string]any
	if c.Desired != nil {
		desired = c.Desired.Object
	}
	var conflicts []string
	for _, conflict := range c.Conflicts {
		conflicts = append(conflicts, conflict.Field+" "+strings.Join(conflict.Managers, " "))
	}
	slices.Sort(conflicts)
	return digest.Of(c.Op, c.Replace, c.Live.GetUID(), live, desired, conflicts)
}

// tracked returns a view without the fields that the Config says may change without counting as
// drift.
func (f *Factory) tracked(o *resources.Object) *resources.Object {
	view := f.view(o)
	f.config.DropUntracked(view)
	if len(manifest.Map(view.Object, "metadata", "annotations")) == 0 {
		delete(manifest.Map(view.Object, "metadata"), "annotations")
	}
	return view
}

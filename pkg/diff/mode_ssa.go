package diff

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/diff/internal/normalize"
	"github.com/deployer/deployer/pkg/resources"
)

// ssaMode writes with server-side apply. The server merges the manifest into
// the live object and tracks who owns each field, so other managers' fields stay.
// The diff is between the live object and a dry run of that apply.
//
// The ssa_*.go files hold the steps of planUpdate.
type ssaMode struct{ *Factory }

func newSSAMode(f *Factory) ssaMode {
	for _, message := range f.config.IgnoredBySSA() {
		if !f.options.Lenient {
			message += ", and the live values that other rules keep"
		}
		f.options.Warn(message)
	}
	return ssaMode{f}
}

func (m ssaMode) planUpdate(ctx context.Context, c *Change) (err error) {
	if !m.options.Lenient {
		if c.input.keptByRebase, err = m.config.ChoosesExisting(c.Desired, m.existing(c.Live)); err != nil {
			return err
		}
	}
	a := m.newApply(c)
	current, err := a.digest(ctx)
	if err != nil {
		return err
	}
	if current != "" && current == c.input.Digest && !m.options.DryRunAll && !m.looksForEdits(c) {
		c.digest = current
		return nil
	}
	if err := a.resolveOwnership(ctx); err != nil {
		return err
	}
	if m.looksForEdits(c) {
		a.takeEdits()
	}
	a.takeLiveSpelling()

	result, err := a.previewWithRetries(ctx)
	if cluster.IsRefusal(err) {
		return m.planRefused(ctx, a, err)
	} else if err != nil {
		return cluster.Says(err)
	}
	if result, err = a.refuseUnknownFields(ctx, result); err != nil {
		return err
	}
	entries, err := fields.Decode(result)
	if err != nil {
		return err
	}
	c.write = a.requests()
	// A change of ownership alone needs a write too: the server later removes only the fields that we own.
	m.compare(c, result, a.edited() || !entries.Applied(m.options.FieldManager).Equals(a.ours()))
	switch {
	case c.Op == Update && result.GetResourceVersion() != c.Live.GetResourceVersion():
		return errObjectChanged
	case c.Op == Noop && c.Accuracy == "":
		c.digest = current
	}
	return nil
}

// previewWithRetries dry-runs the apply, and again without the live fields that turn out to be in its way.
func (a *apply) previewWithRetries(ctx context.Context) (*resources.Object, error) {
	result, err := a.preview(ctx)
	if err == nil && a.edited() {
		result, err = a.retryWithoutTakenDefaults(ctx, result)
	}
	if cluster.IsRefusal(err) {
		result, err = a.retryWithoutExclusiveFields(ctx, result, err)
	}
	if cluster.IsRefusal(err) || err == nil && a.leavesNull(result) {
		result, err = a.retryWithoutStaleFields(ctx, result, err)
	}
	return result, err
}

// planRefused finds out whether a refused apply changes an immutable field.
func (m ssaMode) planRefused(ctx context.Context, a *apply, refusal error) error {
	merged, err := a.merge(ctx, true)
	if err != nil {
		return cluster.Says(refusal)
	}
	c := a.change
	if err := m.planRefusedUpdate(c, m.withLikelyDefaults(ctx, c, merged), refusal); err != nil || c.Op == Noop {
		return err
	}
	if err := m.checkStaleFields(ctx, c, refusal); err != nil {
		return err
	}
	return m.markImmutable(ctx, c, refusal)
}

// checkCreate also shows the new object with the server's defaults.
func (m ssaMode) checkCreate(ctx context.Context, c *Change) error {
	result, err := m.dryRunCreate(ctx, c)
	if result != nil {
		c.After = m.view(result)
		normalize.MaskInvented(c.After, c.Desired)
	}
	return err
}

func (m ssaMode) createRequests(ctx context.Context, c *Change, desired *resources.Object) (*write.Requests, error) {
	body, err := m.applyBody(ctx, c, desired)
	return &write.Requests{Body: body, Apply: true, New: true, Options: m.writeOptions()}, err
}

func (m ssaMode) replacement(c *Change) (*resources.Object, error) {
	fresh := m.view(c.Desired).Clone()
	m.adjust(fresh)
	if isScaled(c.Live) && !fields.Has(fresh.Object, replicasPath) {
		fields.Copy(fresh.Object, c.Live.Object, replicasPath)
	}
	return fresh, m.keepLiveValues(c, fresh, m.keptByRebase(c))
}

func (ssaMode) adjust(manifest *resources.Object) { normalize.ForApply(manifest) }

// builtInFieldRules let a manifest that names a restart time take that field from the restart command.
func (ssaMode) builtInFieldRules(manifest *resources.Object) []config.FieldRule {
	if !fields.Has(manifest.Object, restartPath) {
		return nil
	}
	return []config.FieldRule{{Path: restartPath.String(), Policy: string(force), Managers: []string{names.RestartManager}}}
}

func (m ssaMode) digest(ctx context.Context, c *Change, stored *resources.Object) string {
	next := c.redeploy(stored)
	a := m.newApply(next)
	current, err := a.digest(ctx)
	if err == nil && a.edited() {
		// releaseFields has made this edit since. Its response may include others'
		// later writes, so the digest is of the edit applied to our own write.
		items, _ := a.entries.Encode()
		next.Live, a.stored = manifest.Shallow(stored), a.entries
		next.Live.SetManagedFields(items)
		current, _ = a.digest(ctx)
	}
	return current
}

// releaseFields gives up create-only fields, and the replicas that a replacement took from the old object.
func (m ssaMode) releaseFields(ctx context.Context, c *Change, stored *resources.Object) (*write.Ownership, error) {
	a := m.newApply(c.redeploy(stored))
	if !a.hasPolicies() && !c.Replace {
		return nil, nil
	}
	if err := a.resolveOwnership(ctx); err != nil {
		return nil, err
	}
	return a.ownershipPatch(), nil
}

func (ssaMode) needsDryRun() bool { return true }

func (ssaMode) allowsUnknownFields() bool { return false }

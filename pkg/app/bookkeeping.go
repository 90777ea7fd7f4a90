package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/history"
)

// What a deploy goes without, as its warnings say it.
const (
	noRevision  = "no revision is stored, and there is no rollback to this deploy"
	noAppChange = "no app change is stored"
	noDigests   = "no digests are stored, and the next deploy is slower"
	noRelease   = "the chart's values are kept only in this deploy's revision, if it has one"
	noValues    = "the values to mask are not stored, so later commands mask whole fields, and no logs"
	noResult    = "the revision stays marked as unfinished"
	noTrim      = "old revisions stay"
)

// skipIfRefused turns the error of a write that a deploy can do without into a warning, if a quota,
// a policy or a webhook caused it. The deploy may be the one that repairs those.
func (d *deployRun) skipIfRefused(consequence string, err error) error {
	if !cluster.IsOverQuota(err) && !cluster.IsDeniedByAdmission(err) && !cluster.IsWebhookDown(err) {
		return err
	}
	d.app.warn(fmt.Sprintf("%s: %v", consequence, err))
	return nil
}

// forObjects returns the session in which the steps run. The bookkeeping gives way to their objects.
func (d *deployRun) forObjects() *session {
	s := *d.session
	if s.held != nil {
		s.client = d.books.clientFor(highPriority)
	}
	return &s
}

// storeChange stores the app change before the first write.
func (d *deployRun) storeChange(ctx context.Context) error {
	r := d.held.Record()
	err := r.SaveLastChange(ctx, d.books.clientFor(historyPriority))
	if err == nil {
		d.books.writing.Lock()
		defer d.books.writing.Unlock()
		d.books.change = r.Spec.LastChangeName
	}
	return d.skipIfRefused(noAppChange, err)
}

// storeRevision stores all parts of a revision or none.
func (d *deployRun) storeRevision(ctx context.Context, r history.Revision) error {
	d.revisionDue, d.books.revision = true, r.Number
	err := d.books.store(historyPriority).Add(ctx, r, encodeBackup(d.held.Record()))
	if err == nil {
		return nil
	}
	d.books.revision = 0
	if err := d.skipIfRefused(noRevision, err); err != nil {
		return fmt.Errorf("storing revision %d: %w", r.Number, err)
	}
	parts, _, err := d.store().Secrets(ctx)
	if err != nil {
		return err
	}
	return d.books.deleteObjects(ctx, parts[r.Number])
}

// lacksRevision reports whether the deploy should have stored a revision, and has none.
func (d *deployRun) lacksRevision() bool {
	return d.stateless || d.revisionDue && d.books.revision == 0
}

// repeats reports whether the latest revision already is what this deploy would store.
func (d *deployRun) repeats(ctx context.Context, latest history.Revision) (bool, error) {
	known, planned := d.plan.state.digests, d.plan.deployment
	if d.plan.writes() || d.plan.state.Record.Stateless || !succeeded(latest) || latest.Mode != d.plan.Mode || !planned.set.Release.SameInput(planned.set.previous) {
		return false, nil
	}
	if known.Content != "" {
		return latest.Number == known.Revision && known.Content == planned.content, nil
	}
	if known.Objects != nil {
		return false, nil // the last deploy failed
	}
	// Where the digests do not fit, each unchanged deploy would otherwise push out a revision to roll back to.
	stored, err := d.store().Get(ctx, latest.Number)
	if errors.Is(err, history.ErrDamaged) {
		return false, nil
	}
	return err == nil && contentDigest(d.plan.scope, stored, d.plan.steps) == planned.content, err
}

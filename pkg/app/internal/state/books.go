package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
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

// Books stores what one deploy leaves in the app's Secrets and ConfigMaps. These give way under a quota.
type Books struct {
	*Session
	// before is the state that the deploy was planned from.
	before *State
	// writing is locked while room is made, so that no other write takes that room.
	writing sync.RWMutex
	// revision and change are those of the running deploy. Each is zero unless it is stored.
	revision int
	change   string
	// revisionDue means that the deploy has tried to store a revision.
	revisionDue bool
	// revisions are those that were stored when the deploy began.
	revisions []history.Revision
}

// Books begins those of a deploy that was planned from a state.
func (s *Session) Books(before *State) *Books { return &Books{Session: s, before: before} }

// Revision returns the number of the deploy's revision, or 0 unless it is stored.
func (b *Books) Revision() int { return b.revision }

// HasChange reports whether the deploy's app change is stored.
func (b *Books) HasChange() bool { return b.change != "" }

// LacksRevision reports whether the deploy should have stored a revision, and has none.
func (b *Books) LacksRevision() bool { return b.stateless || b.revisionDue && b.revision == 0 }

// ForObjects returns the client that writes the deploy's objects, to which the books give way.
func (b *Books) ForObjects() *cluster.Client {
	if b.held == nil {
		return b.Client
	}
	return b.clientFor(highPriority)
}

// skipIfRefused turns the error of a write that a deploy can do without into a warning, if a quota,
// a policy or a webhook caused it. The deploy may be the one that repairs those.
func (b *Books) skipIfRefused(consequence string, err error) error {
	if !cluster.IsOverQuota(err) && !cluster.IsDeniedByAdmission(err) && !cluster.IsWebhookDown(err) {
		return err
	}
	b.warn(fmt.Sprintf("%s: %v", consequence, err))
	return nil
}

// SaveChange stores the app change before the first write.
func (b *Books) SaveChange(ctx context.Context) error {
	r := b.Record()
	err := r.SaveLastChange(ctx, b.clientFor(historyPriority))
	if err == nil {
		b.writing.Lock()
		defer b.writing.Unlock()
		b.change = r.Spec.LastChangeName
	}
	return b.skipIfRefused(noAppChange, err)
}

// SaveRevision stores all parts of a revision or none. next makes it from the stored ones, or returns nil if none is due.
func (b *Books) SaveRevision(ctx context.Context, next func(stored []history.Revision) (*history.Revision, error)) error {
	return b.withStore(func() (err error) {
		if err := b.clearOrphaned(ctx); err != nil {
			return err
		}
		if b.before.listedAhead != nil {
			b.revisions, err = b.before.listedAhead()
		} else {
			b.revisions, err = b.Store().List(ctx)
		}
		if err != nil {
			return err
		}
		r, err := next(b.revisions)
		if r == nil {
			return err
		}
		b.revisionDue, b.revision = true, r.Number
		if err = b.store(historyPriority).Add(ctx, *r, encodeBackup(b.Record())); err == nil {
			return nil
		}
		b.revision = 0
		if err := b.skipIfRefused(noRevision, err); err != nil {
			return fmt.Errorf("storing revision %d: %w", r.Number, err)
		}
		parts, _, err := b.Store().Secrets(ctx)
		if err != nil {
			return err
		}
		return b.deleteObjects(ctx, parts[r.Number])
	})
}

// SaveImported stores another tool's revisions in place of a new one.
func (b *Books) SaveImported(ctx context.Context, revisions []history.Revision) error {
	return b.withStore(func() error {
		if err := b.clearOrphaned(ctx); err != nil {
			return err
		}
		b.revisions = revisions
		backup := encodeBackup(b.Record())
		return cluster.First(cluster.Each(revisions, func(_ int, r history.Revision) error { return b.Store().Add(ctx, r, backup) }))
	})
}

func (b *Books) clearOrphaned(ctx context.Context) error {
	if !b.before.StoreOrphaned {
		return nil
	}
	return b.Store().Clear(ctx)
}

// SaveRelease stores a chart's release. A deploy cannot do without an essential one.
func (b *Books) SaveRelease(ctx context.Context, release json.RawMessage, essential, replacing bool) error {
	if essential {
		return b.store(highPriority).SaveRelease(ctx, release, replacing)
	}
	return b.withStore(func() error {
		return b.skipIfRefused(noRelease, b.store(historyPriority).SaveRelease(ctx, release, replacing))
	})
}

// SaveMasks stores the secret values. Where that is refused, later commands mask by the record's fields.
func (b *Books) SaveMasks(ctx context.Context, masks Masks) error {
	if masks.values == nil {
		return nil
	}
	return b.withStore(func() error {
		return b.skipIfRefused(noValues, b.store(highPriority).SaveSecretValues(ctx, *masks.values, b.before.RecordedMasks().ValuesID != ""))
	})
}

// Ending is how a deploy has ended.
type Ending struct {
	Result history.Result
	// Edit is the record's last one.
	Edit    func(*record.Record)
	Digests func(context.Context) history.Digests
	// Revisions and Changes say how many to keep.
	Revisions, Changes int
}

// Close stores the ending and trims what is too old, even after a signal. It does nothing without the lock.
func (b *Books) Close(ctx context.Context, end Ending) error {
	if b.held == nil || b.held.Check() != nil {
		return nil
	}
	ctx, cancel := record.Outlive(ctx, cleanupTime)
	defer cancel()
	ended := *b.Record()
	end.Edit(&ended)
	var changes sync.WaitGroup
	defer changes.Wait()
	changes.Go(func() {
		var err error
		if b.change != "" {
			err = ended.SaveLastChange(ctx, b.Client)
		}
		// A new app has a new label, and so no earlier changes.
		if b.before.Exists {
			_, _, trimErr := ended.TrimChanges(ctx, b.Client, end.Changes)
			err = cmp.Or(err, trimErr)
		}
		if err != nil {
			b.warn(err.Error())
		}
	})
	return b.withStore(func() error {
		// The digests are saved before the result. The other way round, a crash in between would make the next
		// deploy store the same revision again, and a rollback would then go to that copy.
		err := b.store(lowPriority).SaveDigests(ctx, end.Digests(ctx), encodeBackup(&ended), b.before.Digests.Objects != nil)
		if err := b.skipIfRefused(noDigests, err); err != nil {
			return err
		}
		if b.revision != 0 {
			if err := b.Store().SetResult(ctx, b.revision, end.Result); err != nil {
				return b.skipIfRefused(noResult, err)
			}
			b.revisions = append(b.revisions, history.Revision{Number: b.revision, Result: end.Result})
		}
		return b.skipIfRefused(noTrim, b.Store().Trim(ctx, b.revisions, end.Revisions))
	})
}

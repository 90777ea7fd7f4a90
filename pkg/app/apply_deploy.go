package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultHistoryMax = 10

// deployRun is one deploy under the lock.
type deployRun struct {
	*session
	plan     *Plan
	books    *state.Books
	finished time.Time
	// previous is the newest successful revision before the deploy.
	previous int
}

func (s *session) deployOrRollBack(ctx context.Context, plan *Plan, made *clusterapply.Step) (Result, error) {
	result, end, err := s.deploy(ctx, plan, without(plan.steps, made))
	if failure := (*clusterapply.Failure)(nil); errors.As(err, &failure) && s.options.RollbackOnFailure && ctx.Err() == nil {
		rollbackErr := s.Update(ctx, end)
		if rollbackErr == nil {
			end, rollbackErr = s.rollBack(ctx, plan, result.Previous)
		}
		if result.RolledBack = rollbackErr == nil; !result.RolledBack {
			err = errors.Join(err, fmt.Errorf("could not roll back: %v", rollbackErr)) //nolint:errorlint // errors.As must find the first failure
		}
	}
	return result, cmp.Or(err, s.Release(ctx, end))
}

// deploy stores the revision, runs the steps and stores the result. It returns the edit that marks
// the change as finished in the record, which is written when the lock is released.
func (s *session) deploy(ctx context.Context, plan *Plan, steps []*clusterapply.Step) (_ Result, end func(*record.Record), err error) {
	d := &deployRun{session: s, plan: plan, books: s.Books(plan.state)}
	var written map[resources.Key]string
	if err = d.open(ctx); err == nil {
		written, err = plan.run(ctx, d.books.ForObjects(), s.options, steps)
	}
	ok := err == nil
	ending := state.Ending{Result: history.Failed, Edit: d.end(ok), Revisions: d.historyMax(), Changes: s.options.changesToKeep()}
	ending.Digests = func(ctx context.Context) history.Digests { return d.digests(ctx, written, ok) }
	if ok {
		ending.Result = history.Succeeded
	}
	err = cmp.Or(err, d.books.Close(ctx, ending))
	// If the bookkeeping failed, the record says that the deploy did, so that the next one completes it.
	return Result{Revision: d.books.Revision(), Previous: d.previous}, d.end(err == nil), err
}

// open stores what must exist before the first object is written.
func (d *deployRun) open(ctx context.Context) error {
	if !d.Locked() {
		return nil
	}
	if err := d.DropDuplicate(ctx, d.plan.state); err != nil {
		return err
	}
	if err := d.Relocate(ctx, d.plan.App.StateNamespace, d.plan.recordName); err != nil {
		return err
	}
	var both errgroup.Group
	if len(d.plan.steps) > 0 && d.options.changesToKeep() > 0 {
		both.Go(func() error { return d.books.SaveChange(ctx) })
	}
	both.Go(func() error {
		if err := d.saveRevision(ctx); err != nil {
			return err
		}
		if err := d.saveRelease(ctx); err != nil {
			return err
		}
		return d.books.SaveMasks(ctx, d.plan.deployment.masks)
	})
	if err := both.Wait(); err != nil {
		return err
	}
	return d.setAside(ctx)
}

func (d *deployRun) historyMax() int { return *cmp.Or(d.options.HistoryMax, new(defaultHistoryMax)) }

func (d *deployRun) saveRevision(ctx context.Context) error {
	if imported := d.plan.deployment.imported; imported != nil && d.historyMax() > 0 {
		return d.books.SaveImported(ctx, imported)
	}
	return d.books.SaveRevision(ctx, func(stored []history.Revision) (*history.Revision, error) {
		if d.historyMax() == 0 {
			return nil, nil
		}
		var latest history.Revision
		if len(stored) > 0 {
			latest, d.previous = stored[len(stored)-1], state.NewestSuccess(stored)
		}
		// A crash may have come after the revision was stored and before the record was. Then no new revision is due.
		if repeats, err := d.repeats(ctx, latest); err != nil || repeats {
			return nil, err
		}
		r := d.plan.deployment.revision
		r.Number, r.Time, r.User, r.Result = max(latest.Number, d.plan.state.Digests.Revision)+1, time.Now(), d.user(), history.Unfinished
		r.Origin = d.app.Origin()
		r.Commit, r.Message = d.plan.Commit, d.options.Message
		r.Run, r.Installs = d.options.Run, !d.plan.state.Exists && len(d.plan.taken()) == 0
		r.Description = cmp.Or(d.plan.request.description, d.plan.describeOps())
		return &r, nil
	})
}

// repeats reports whether the latest revision already is what this deploy would store.
func (d *deployRun) repeats(ctx context.Context, latest history.Revision) (bool, error) {
	known, planned := d.plan.state.Digests, d.plan.deployment
	if d.plan.writes() || d.plan.state.Record.Stateless || !state.Succeeded(latest) || latest.Mode != d.plan.Mode || !planned.set.Release.SameInput(planned.set.previous) {
		return false, nil
	}
	if known.Content != "" {
		return latest.Number == known.Revision && known.Content == planned.content, nil
	}
	if known.Objects != nil {
		return false, nil // the last deploy failed
	}
	// Where the digests do not fit, each unchanged deploy would otherwise push out a revision to roll back to.
	stored, err := d.Store().Get(ctx, latest.Number)
	if errors.Is(err, history.ErrDamaged) {
		return false, nil
	}
	return err == nil && contentDigest(d.plan.scope, stored, d.plan.steps) == planned.content, err
}

func (d *deployRun) end(ok bool) func(*record.Record) {
	d.finished, ok = cmp.Or(d.finished, time.Now().UTC()), ok && !d.plan.deployment.importsFailure()
	return func(r *record.Record) {
		r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful, r.Stateless = d.finished, &ok, d.books.LacksRevision()
		if !d.books.HasChange() {
			r.Spec.LastChangeName = ""
		}
		if before := d.plan.state.Record.Spec; ok && len(d.plan.steps) == 0 && before.LastChange.Succeeded() {
			r.Spec.LastChangeName, r.Spec.LastChange = before.LastChangeName, before.LastChange
		}
		if ok {
			gone := sets.New[resources.Key]()
			for _, step := range d.plan.steps {
				if step.Op == diff.Delete && !d.plan.deployment.inUse.late.spared(step.Live.Key()) {
					gone.Insert(step.Live.Key())
				}
			}
			r.Installing, r.Masks = false, d.plan.deployment.masks.ForRecord(true)
			d.plan.usage(gone).storeIn(r)
		}
	}
}

func (d *deployRun) digests(ctx context.Context, written map[resources.Key]string, ok bool) history.Digests {
	known := d.plan.state.Digests
	digests := history.Digests{Revision: cmp.Or(d.books.Revision(), d.plan.deployment.newestImported().Number, known.Revision), Objects: map[string]string{}}
	if ok && !d.books.LacksRevision() {
		digests.Content = d.plan.deployment.content
	}
	if d.plan.Partial || !ok {
		maps.Copy(digests.Objects, known.Objects)
	}
	for _, change := range d.plan.deployment.changes {
		key := change.Desired.Key()
		if current := cmp.Or(written[key], change.Digest(ctx, nil)); current != "" {
			digests.Objects[key.String()] = current
		}
	}
	return digests
}

// describeOps is what a revision says of its deploy.
func (p *Plan) describeOps() string {
	counts := map[string]int{}
	for _, step := range p.steps {
		if step.Strategy == diff.Orphan {
			counts["orphan"]++
		} else {
			counts[string(step.Op)]++
		}
	}
	var parts []string
	for _, op := range []string{"create", "update", "delete", "orphan"} {
		if counts[op] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[op], op))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no object changed")
}

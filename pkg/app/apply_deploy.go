package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/origin"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultHistoryMax = 10

// deployRun is one deploy under the lock.
type deployRun struct {
	*session
	plan   *Plan
	result Result
	// revisions are those that were stored when the deploy began, and at its end its own.
	revisions []history.Revision
	finished  time.Time
	books     *bookkeeping
	// revisionDue means that the deploy has tried to store a revision.
	revisionDue bool
}

func (s *session) deployOrRollBack(ctx context.Context, plan *Plan, made *clusterapply.Step) (Result, error) {
	result, end, err := s.deploy(ctx, plan, without(plan.steps, made))
	if failure := (*clusterapply.Failure)(nil); errors.As(err, &failure) && s.options.RollbackOnFailure && ctx.Err() == nil {
		rollbackErr := s.update(ctx, end)
		if rollbackErr == nil {
			end, rollbackErr = s.rollBack(ctx, plan, result.Previous)
		}
		if result.RolledBack = rollbackErr == nil; !result.RolledBack {
			err = errors.Join(err, fmt.Errorf("could not roll back: %v", rollbackErr)) //nolint:errorlint // errors.As must find the first failure
		}
	}
	return result, cmp.Or(err, s.release(ctx, end))
}

// deploy stores the revision, runs the steps and stores the result. It returns the edit that marks
// the change as finished in the record, which is written when the lock is released.
func (s *session) deploy(ctx context.Context, plan *Plan, steps []*clusterapply.Step) (_ Result, end func(*record.Record), err error) {
	d := &deployRun{session: s, plan: plan, books: &bookkeeping{client: s.client, record: plan.state.Record, warn: s.app.warn}}
	var written map[resources.Key]string
	if err = d.open(ctx); err == nil {
		written, err = d.forObjects().run(ctx, plan, steps)
	}
	if s.held != nil && s.held.Check() == nil {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		err = cmp.Or(err, d.close(ctx, written, err == nil))
	}
	// If the bookkeeping failed, the record says that the deploy did, so that the next one completes it.
	return d.result, d.end(err == nil), err
}

// open stores what must exist before the first object is written.
func (d *deployRun) open(ctx context.Context) error {
	if d.held == nil {
		return nil
	}
	if duplicate := d.plan.state.Duplicate; duplicate != nil {
		if _, err := d.client.Delete(ctx, duplicate); err != nil {
			return err
		}
	}
	if err := d.relocate(ctx, d.plan.App.StateNamespace, d.plan.recordName); err != nil {
		return err
	}
	d.books.record = d.held.Record()
	var both errgroup.Group
	if d.recordsChange() {
		both.Go(func() error { return d.storeChange(ctx) })
	}
	both.Go(func() error {
		if err := d.withStore(func(secrets *history.Store) error { return d.addRevision(ctx, secrets) }); err != nil {
			return err
		}
		if err := d.saveRelease(ctx); err != nil {
			return err
		}
		return d.withStore(func(*history.Store) error { return d.storeSecretValues(ctx) })
	})
	return both.Wait()
}

func (d *deployRun) historyMax() int { return *cmp.Or(d.options.HistoryMax, new(defaultHistoryMax)) }

func (d *deployRun) recordsChange() bool {
	return len(d.plan.steps) > 0 && d.options.changesToKeep() > 0
}

func (d *deployRun) addRevision(ctx context.Context, secrets *history.Store) (err error) {
	user := d.app.clusterUser(ctx)
	if d.plan.state.storeOrphaned {
		if err := secrets.Clear(ctx); err != nil {
			return err
		}
	}
	if d.plan.deployment.imported != nil {
		return d.addImported(ctx, secrets)
	}
	if d.revisions, err = secrets.List(ctx); err != nil {
		return err
	}
	known := d.plan.state.digests
	var latest history.Revision
	for _, latest = range d.revisions {
		if succeeded(latest) && d.historyMax() > 0 {
			d.result.Previous = latest.Number
		}
	}
	// A crash may have come after the revision was stored and before the record was. Then no new revision is due.
	if repeats, err := d.repeats(ctx, latest); err != nil || repeats || d.historyMax() == 0 {
		return err
	}
	r := d.plan.deployment.revision
	r.Number, r.Time, r.User, r.Result = max(latest.Number, known.Revision)+1, time.Now(), user(), history.Unfinished
	r.Origin = history.Origin{Commit: d.plan.Commit, CIRun: origin.CIRun(), Account: d.app.user(), Message: d.options.Message}
	r.Description = cmp.Or(d.plan.request.description, describeOps(kapp.Count(d.plan.Steps)))
	err = d.storeRevision(ctx, r)
	d.result.Revision = d.books.revision
	return err
}

func describeOps(tally kapp.Tally) string {
	var parts []string
	add := func(count int, op string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, op))
		}
	}
	add(tally.Ops[diff.Create], "create")
	add(tally.Ops[diff.Update], "update")
	add(tally.Ops[diff.Delete]-tally.Orphans, "delete")
	add(tally.Orphans, "orphan")
	return cmp.Or(strings.Join(parts, ", "), "no object changed")
}

func (d *deployRun) end(ok bool) func(*record.Record) {
	d.finished, ok = cmp.Or(d.finished, time.Now().UTC()), ok && !d.plan.deployment.importsFailure()
	return func(r *record.Record) {
		r.Spec.LastChange.FinishedAt, r.Spec.LastChange.Successful, r.Stateless = d.finished, &ok, d.lacksRevision()
		if d.books.change == "" {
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
			r.Installing, r.Masks = false, d.plan.recordMasks(true)
			d.plan.usage(gone).storeIn(r)
		}
	}
}

// close stores how the deploy ended, and trims what is too old.
func (d *deployRun) close(ctx context.Context, written map[resources.Key]string, ok bool) error {
	d.result.Revision = d.books.revision
	ended := *d.held.Record()
	d.end(ok)(&ended)
	var changes sync.WaitGroup
	defer changes.Wait()
	changes.Go(func() {
		var err error
		if d.books.change != "" {
			err = ended.SaveLastChange(ctx, d.client)
		}
		if _, _, trimErr := ended.TrimChanges(ctx, d.client, d.options.changesToKeep()); cmp.Or(err, trimErr) != nil {
			d.app.warn.err(cmp.Or(err, trimErr))
		}
	})
	return d.withStore(func(secrets *history.Store) error {
		// The digests are saved before the result. The other way round, a crash in between would make the next
		// deploy store the same revision again, and a rollback would then go to that copy.
		err := d.books.store(lowPriority).SaveDigests(ctx, d.digests(ctx, written, ok), encodeBackup(&ended), d.plan.state.digests.Objects != nil)
		if err := d.skipIfRefused(noDigests, err); err != nil {
			return err
		}
		if number := d.result.Revision; number != 0 {
			result := history.Failed
			if ok {
				result = history.Succeeded
			}
			if err := secrets.SetResult(ctx, number, result); err != nil {
				return d.skipIfRefused(noResult, err)
			}
			d.revisions = append(d.revisions, history.Revision{Number: number, Result: result})
		}
		return d.skipIfRefused(noTrim, secrets.Trim(ctx, d.revisions, d.historyMax()))
	})
}

func (d *deployRun) digests(ctx context.Context, written map[resources.Key]string, ok bool) history.Digests {
	known := d.plan.state.digests
	digests := history.Digests{Revision: cmp.Or(d.result.Revision, d.plan.deployment.newestImported().Number, known.Revision), Objects: map[string]string{}}
	if ok && !d.lacksRevision() {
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

package applying

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// maxReplans bounds how often a change is planned again for a moving object.
	maxReplans = 10
	// settleTime is how long the server may take to notice an earlier change, such as a CRD.
	settleTime = 5 * time.Second
)

var errNotThere = errors.New("it does not exist yet")

// retrying repeats an attempt while it fails for a reason that somebody else
// is about to fix: a webhook that is starting, or an object that is awaited.
func (w *worker) retrying(ctx context.Context, attempt func(context.Context) error) error {
	deadline := time.Now().Add(w.RetryTimeout)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := attempt(w.writes)
		if !cluster.IsWebhookDown(err) && !errors.Is(err, errNotThere) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("Timed out waiting after %s: Last error: %w", w.RetryTimeout, err)
		}
		w.tell(report{Event: clusterapply.Event{Type: clusterapply.Retrying, Err: err}})
		if err := w.idle(func() error { return cluster.Sleep(ctx, pause) }); err != nil {
			return err
		}
	}
}

// find looks for an object that somebody else creates.
func (w *worker) find(ctx context.Context) (err error) {
	w.object, err = w.Client.Get(ctx, cluster.RefTo(w.step.Desired))
	if errors.Is(err, cluster.ErrUnknownKind) {
		_, err = w.Client.Rediscover(ctx)
	}
	if err == nil && w.object == nil {
		return errNotThere
	}
	return err
}

// upsert creates, updates or replaces the step's object.
func (w *worker) upsert(ctx context.Context) error {
	approved := w.step.Planned
	unverified := approved.Accuracy == diff.Unverified
	// A replacement is probed again right before the delete. A write that is not
	// strict would silently lose the fields of a CRD that has not taken effect.
	replan := approved.Replace || unverified && (approved.Op == diff.Update || !approved.Write.Options.Strict)
	return w.retrying(ctx, func(ctx context.Context) error {
		settled := time.Now().Add(settleTime)
		for replans := 0; ; {
			settling := time.Now().Before(settled)
			err := w.attempt(ctx, replan, unverified && settling)
			switch {
			case w.Factory != nil && replans < maxReplans && moved(err, approved):
				replan = true
				replans++
			case replans == maxReplans && cluster.IsStale(err):
				return fmt.Errorf("Failed to update due to resource conflict (tried multiple times): %w", err)
			case settling && maySettle(err, approved):
				if err := w.letSettle(ctx, err); err != nil {
					return err
				}
			default:
				return err
			}
		}
	})
}

// moved reports whether a write failed because the object is no longer as planned.
func moved(err error, approved *planning.Change) bool {
	// An apply that was to create an object can only conflict with one that has appeared since.
	appeared := apierrors.IsAlreadyExists(err) || approved.Op == diff.Create && cluster.IsFieldConflict(err)
	return cluster.IsStale(err) || appeared || approved.Op == diff.Update && approved.Accuracy == "" && cluster.IsGone(err)
}

// maySettle reports whether an error may only mean that the server has not
// caught up with something that this deploy has just made.
func maySettle(err error, approved *planning.Change) bool {
	unverified := approved.Accuracy == diff.Unverified
	if errors.Is(err, cluster.ErrUnknownKind) || unverified && errors.Is(err, write.ErrIgnored) {
		return true
	}
	missing := approved.Op == diff.Create && (apierrors.IsNotFound(err) || strings.HasSuffix(cluster.Status(err).Message, "not found"))
	return cluster.IsRefusal(err) && !cluster.IsFieldConflict(err) && (unverified || missing || approved.Awaits(err))
}

func (w *worker) letSettle(ctx context.Context, cause error) error {
	if errors.Is(cause, cluster.ErrUnknownKind) {
		kinds, err := w.Client.Rediscover(ctx)
		if err != nil {
			return err
		}
		if _, found := kinds.Exact(w.step.Desired.GroupVersionKind()); found {
			return nil
		}
	}
	return w.idle(func() error { return cluster.Sleep(ctx, 200*time.Millisecond) })
}

func (w *worker) attempt(ctx context.Context, replan, settling bool) (err error) {
	change := w.step.Planned
	if replan {
		if change, err = w.Factory.Replan(ctx, change, settling); err != nil {
			return err
		}
	}
	if change.Write == nil {
		w.object, w.digest = change.Live, w.Factory.Digest(ctx, change, nil)
		return nil
	}
	verb := "Updating"
	if change.Op == diff.Create || change.Replace {
		verb = "Creating"
		if err := w.makeRoom(ctx, change); err != nil {
			return err
		}
	}
	stored, err := change.Write.Send(ctx, w.Client)
	if err != nil {
		return fmt.Errorf("%s resource %s: %w", verb, change.Desired, cluster.Says(err))
	}
	w.object = stored
	if w.Factory == nil {
		return nil
	}
	if err := w.handOver(ctx, change); err != nil {
		return fmt.Errorf("handing over its create-only fields: %w", err)
	}
	w.digest = w.Factory.Digest(ctx, change, stored)
	return nil
}

// makeRoom sees the object out that has the name of the one to be created.
func (w *worker) makeRoom(ctx context.Context, change *planning.Change) error {
	if change.Live == nil {
		return nil
	}
	w.tracker.Open(w.writes, w.step.Object())
	if change.Replace {
		if gone, err := w.Client.Delete(ctx, change.Live); err != nil || gone {
			return deleteError(change.Live, err)
		}
	}
	leaving := readiness.State{Status: readiness.Ongoing, Message: "Waiting for the old object to be deleted"}
	w.tell(report{Event: clusterapply.Event{Type: clusterapply.Waiting, State: ShowState(leaving)}})
	return w.idle(func() error {
		return w.tracker.Until(ctx, change.Live, func(_ *resources.Object, gone bool) bool { return gone })
	})
}

// handOver gives up the create-only fields that the write has just set.
func (w *worker) handOver(ctx context.Context, change *planning.Change) error {
	current := w.object
	for attempt := 0; current != nil; attempt++ {
		patch, err := w.Factory.Handover(ctx, change, current)
		if err != nil || patch == nil {
			return err
		}
		if current, err = patch.Send(ctx, w.Client, w.Manager); err == nil {
			w.object = current
			return nil
		}
		if !cluster.IsStale(err) || attempt == 3*maxReplans {
			return err
		}
		if current, err = w.Client.Get(ctx, cluster.RefTo(w.object)); err != nil {
			return err
		}
	}
	return nil
}

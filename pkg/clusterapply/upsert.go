package clusterapply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/cluster/write"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	// maxReplans bounds how often a change is planned again for an object that others keep writing.
	maxReplans = 10
	// maxServerLag is how long the server may take to notice an earlier change, such as a CRD.
	maxServerLag = 5 * time.Second
)

var errNotThere = errors.New("it does not exist yet")

// isTemporary reports whether an attempt has failed for a reason that is about to pass: a webhook that is
// starting, an object that is awaited, or an API that this deploy has installed or repaired and that is not served yet.
func (w *worker) isTemporary(err error) bool {
	return cluster.IsWebhookDown(err) || errors.Is(err, errNotThere) ||
		w.step.Accuracy == diff.Unverified && cluster.IsExtensionDown(manifest.Kind(w.step.Object()), err) && w.step.MayPassLater(err)
}

// retrying repeats an attempt while its failure is temporary.
func (w *worker) retrying(ctx context.Context, attempt func(context.Context) error) error {
	deadline := time.Now().Add(w.RetryTimeout)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := attempt(w.writes)
		if !w.isTemporary(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("Timed out waiting after %s: Last error: %w", w.RetryTimeout, err)
		}
		w.report(progressReport{Event: Event{Type: Retrying, Err: err}})
		if err := w.withoutSlot(func() error { return cluster.Sleep(ctx, pause) }); err != nil {
			return err
		}
	}
}

// find looks for an object that somebody else creates.
func (w *worker) find(ctx context.Context) (err error) {
	w.object, err = w.client.Get(ctx, cluster.RefTo(w.step.Desired))
	if errors.Is(err, cluster.ErrUnknownKind) {
		_, err = w.client.Rediscover(ctx)
	}
	if err == nil && w.object == nil {
		return errNotThere
	}
	return err
}

// upsert creates, updates or replaces the step's object.
func (w *worker) upsert(ctx context.Context) error {
	approved := w.step.Change
	unverified := approved.Accuracy == diff.Unverified
	// A replacement is dry-run again right before the delete. So is an unverified write:
	// if it is not strict, the server silently drops the fields of a CRD that has not taken effect.
	replan := approved.Replace || unverified && (approved.Op == diff.Update || !approved.Requests().Options.Strict)
	return w.retrying(ctx, func(ctx context.Context) error {
		lagEnds := time.Now().Add(maxServerLag)
		for replans := 0; ; {
			mayLag := time.Now().Before(lagEnds)
			err := w.attempt(ctx, replan, unverified && mayLag)
			switch {
			case !approved.Requests().Final && replans < maxReplans && objectChanged(err, approved):
				replan = true
				replans++
			case replans == maxReplans && cluster.IsStale(err):
				return fmt.Errorf("Failed to update due to resource conflict (tried multiple times): %w", err)
			case mayLag && mayBeServerLag(err, approved):
				if err := w.waitForServer(ctx, err); err != nil {
					return err
				}
			default:
				return err
			}
		}
	})
}

// objectChanged reports whether a write failed because the object is no longer as planned.
func objectChanged(err error, approved *diff.Change) bool {
	// The plan had no conflict left, so an object has appeared since, or a manager such as an autoscaler has written.
	return cluster.IsStale(err) || apierrors.IsAlreadyExists(err) || cluster.IsFieldConflict(err) ||
		approved.Op == diff.Update && approved.Accuracy == "" && cluster.IsGone(err)
}

// mayBeServerLag reports whether an error may only mean that the server has not
// caught up with something that this deploy has just made.
func mayBeServerLag(err error, approved *diff.Change) bool {
	unverified := approved.Accuracy == diff.Unverified
	if errors.Is(err, cluster.ErrUnknownKind) || unverified && errors.Is(err, write.ErrIgnored) {
		return true
	}
	missing := approved.Op == diff.Create && (apierrors.IsNotFound(err) || strings.HasSuffix(cluster.Status(err).Message, "not found"))
	return cluster.IsRefusal(err) && !cluster.IsFieldConflict(err) && (unverified || missing || approved.MayPassLater(err))
}

func (w *worker) waitForServer(ctx context.Context, cause error) error {
	if errors.Is(cause, cluster.ErrUnknownKind) {
		kinds, err := w.client.Rediscover(ctx)
		if err != nil {
			return err
		}
		if _, found := kinds.Exact(w.step.Desired.GroupVersionKind()); found {
			return nil
		}
	}
	return w.withoutSlot(func() error { return cluster.Sleep(ctx, 200*time.Millisecond) })
}

func (w *worker) attempt(ctx context.Context, replan, mayLag bool) (err error) {
	change := w.step.Change
	if replan {
		if change, err = change.Replan(ctx, mayLag); err != nil {
			return err
		}
	}
	if change.Requests() == nil {
		w.object, w.digest = change.Live, change.Digest(ctx, nil)
		return nil
	}
	verb := "Updating"
	if change.Op == diff.Create || change.Replace {
		verb = "Creating"
		if err := w.awaitOldObject(ctx, change); err != nil {
			return err
		}
	}
	var stored *resources.Object
	err = w.withinRetryTimeout(ctx, func(ctx context.Context) (err error) {
		stored, err = change.Requests().Send(ctx, w.client)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s resource %s: %w", verb, change.Desired, cluster.Says(err))
	}
	w.object = stored
	if err := w.releaseFields(ctx, change); err != nil {
		return fmt.Errorf("handing over its create-only fields: %w", err)
	}
	w.digest = change.Digest(ctx, stored)
	return nil
}

// awaitOldObject waits until the live object with the same name is gone. For a replacement it
// deletes that object first.
func (w *worker) awaitOldObject(ctx context.Context, change *diff.Change) error {
	if change.Live == nil {
		return nil
	}
	w.tracker.Open(w.writes, w.step.Object())
	if change.Replace {
		if gone, err := w.deleteReplaced(ctx, change); err != nil || gone {
			return deleteError(change.Live, err)
		}
	}
	leaving := readiness.State{Status: readiness.Ongoing, Message: "Waiting for the old object to be deleted"}
	w.report(progressReport{Event: Event{Type: Waiting, State: stateOf(leaving)}})
	ctx, endTimeout := w.withObjectTimeout(ctx)
	defer endTimeout()
	ctx, endGrace := w.withReplaceGrace(ctx)
	defer endGrace()
	return w.withoutSlot(func() error {
		if err := w.tracker.Until(ctx, change.Live, func(_ *resources.Object, gone bool) bool { return gone }); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return nil
	})
}

// releaseFields gives up the create-only fields that the write has just set.
func (w *worker) releaseFields(ctx context.Context, change *diff.Change) error {
	current := w.object
	for attempt := 0; current != nil; attempt++ {
		patch, err := change.ReleaseFields(ctx, current)
		if err != nil || patch == nil {
			return err
		}
		if current, err = patch.Send(ctx, w.client, w.FieldManager); err == nil {
			w.object = current
			return nil
		}
		if !cluster.IsStale(err) || attempt == 3*maxReplans {
			return err
		}
		if current, err = w.client.Get(ctx, cluster.RefTo(w.object)); err != nil {
			return err
		}
	}
	return nil
}

package clusterapply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// worker carries out one step.
type worker struct {
	*run
	index int
	step  *Step
	// object is the newest version seen, or nil.
	object *resources.Object
	digest string
	// gone means that the step's delete leaves nothing to wait for.
	gone bool
	// bindingCopy stands in for a RoleBinding while it is replaced.
	bindingCopy *resources.Object
}

// work starts with a slot, which it frees after the write.
func (w *worker) work(ctx context.Context) {
	w.object = w.step.Live
	w.report(progressReport{Event: Event{Type: Applying}})
	err := w.write(ctx)
	w.slots.Release(1)
	if err != nil {
		w.fail(ctx, State{}, fmt.Errorf("%s %s: %w", w.step.Op, w.step.Object(), err))
		return
	}
	w.report(progressReport{Event: Event{Type: Applied}, digest: w.digest})

	state, err := w.wait(ctx)
	if err != nil {
		w.fail(ctx, state, fmt.Errorf("waiting on %s %s: %w", w.awaits(), w.step.Object(), err))
		return
	}
	w.report(progressReport{Event: Event{Type: Done, State: state}, last: true})
}

func (w *worker) report(r progressReport) {
	r.index, r.Step, r.Object = w.index, w.step, w.object
	w.reports <- r
}

func (w *worker) fail(ctx context.Context, state State, err error) {
	// A step that was only stopped has not failed.
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		w.reports <- progressReport{last: true}
		return
	}
	w.report(progressReport{Event: Event{Type: Failed, State: state, Err: err}, last: true})
}

// awaits returns the step's wait. A CRD is awaited even if the step says not
// to, because its objects cannot be sent before it is established.
func (w *worker) awaits() Wait {
	if manifest.Kind(w.step.Object()) == manifest.CRD && (w.step.Op == diff.Create || w.step.Op == diff.Update) {
		return Reconcile
	}
	return w.step.Wait
}

func (w *worker) write(ctx context.Context) error {
	if w.awaits() == Reconcile && w.step.Requests() != nil && (w.step.Hook || w.judge.MayWait(w.step.Object())) {
		w.tracker.Open(w.writes, w.step.Object())
	}
	switch {
	case w.step.Op == diff.Exists:
		return w.retrying(ctx, w.find)
	case w.step.Op == diff.Delete:
		return w.retrying(ctx, func(ctx context.Context) error { return w.withinRetryTimeout(ctx, w.delete) })
	case w.step.Requests() != nil:
		if err := w.upsert(ctx); err != nil {
			return err
		}
		return w.deleteBindingCopy(w.writes)
	}
	return nil
}

// withoutSlot lets another step write while this one waits. A slot is one of the writes that may
// be in flight.
func (w *worker) withoutSlot(wait func() error) error {
	w.slots.Release(1)
	err := wait()
	// This cannot block for long: others hold a slot only during a request, which ends with the context.
	_ = w.slots.Acquire(context.WithoutCancel(w.writes), 1)
	return err
}

// replaceGrace is how long a replacement still waits for its old object to go
// after another step has failed, so that it does not leave the object deleted.
const replaceGrace = 3 * time.Second

// withObjectTimeout bounds one wait for the step's object.
func (w *worker) withObjectTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if w.ObjectTimeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, w.ObjectTimeout, fmt.Errorf("Errored: Resource timed out waiting after %s", w.ObjectTimeout))
}

// withReplaceGrace returns a context that ends replaceGrace after another step has failed.
func (w *worker) withReplaceGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(w.stopped, func() { time.AfterFunc(replaceGrace, func() { cancel(errStopped) }) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// withinRetryTimeout bounds a write, with all of the client's own retries.
func (w *worker) withinRetryTimeout(ctx context.Context, write func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, w.RetryTimeout)
	defer cancel()
	err := write(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("Timed out waiting after %s for the API server's answer", w.RetryTimeout)
	}
	return err
}

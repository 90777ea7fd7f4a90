package clusterapply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/resources"
)

// wait follows the step's object until it is ready or gone.
func (w *worker) wait(ctx context.Context) (State, error) {
	if w.awaits() == "" || w.gone {
		return stateOf(readiness.State{Status: readiness.OK}), nil
	}
	if w.object == nil {
		return State{}, errors.New("it does not exist")
	}
	ctx, cancel := w.withObjectTimeout(ctx)
	defer cancel()
	started := time.Now()
	var state readiness.State
	settled := func(latest *resources.Object, gone bool) bool {
		if latest == w.object && !gone && state.Status == readiness.Ongoing && !state.Timed {
			return false
		}
		previous := state
		w.object, state = latest, w.assess(ctx, latest, gone, started)
		if state.Status == readiness.Ongoing && state != previous {
			w.report(progressReport{Event: Event{Type: Waiting, State: stateOf(state)}, unblocks: state.Unblocks})
		}
		return state.Status != readiness.Ongoing
	}
	if !settled(w.object, false) {
		w.tracker.Open(w.writes, w.step.Object())
		if err := w.tracker.Until(ctx, w.object, settled); err != nil {
			return State{}, cmp.Or(context.Cause(ctx), err)
		}
	}
	switch state.Status {
	case readiness.Failed:
		return stateOf(state), fmt.Errorf("Finished unsuccessfully (%s)", state.Message)
	case readiness.Error:
		return State{}, fmt.Errorf("Errored: %s", state.Message)
	}
	return stateOf(state), nil
}

func (w *worker) assess(ctx context.Context, o *resources.Object, gone bool, started time.Time) readiness.State {
	if w.awaits() == Deletion {
		if gone {
			return readiness.State{Status: readiness.OK}
		}
		return readiness.Leaving(o)
	}

	expires := manifest.Expires(o)
	if expires && manifest.Terminating(o) {
		o = manifest.Shallow(o)
		o.SetDeletionTimestamp(nil)
	}
	judge := w.judge
	judge.Manifest, judge.Before = w.step.Desired, w.step.Live
	state := judge.Assess(ctx, w.client, o, started)
	if kind := manifest.Kind(o); w.step.Hook && (kind == manifest.Pod || kind == manifest.Job) {
		state = readiness.Completed(o)
	}
	switch {
	case !gone || expires && state.Status != readiness.Ongoing:
		return state
	case expires && readiness.MayHaveSucceeded(o, w.client.Now()):
		return readiness.State{Status: readiness.OK, Message: "Finished and removed"}
	}
	return readiness.State{Status: readiness.Failed, Message: "it was deleted"}
}

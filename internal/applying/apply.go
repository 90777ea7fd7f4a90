// Package applying orders the steps of a plan, applies them and waits until
// they work. It reports by events and prints nothing.
package applying

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/deployer/deployer/internal/order"
	"github.com/deployer/deployer/internal/tracker"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// errStopped ends the steps that are under way when another one fails.
var errStopped = errors.New("another change failed")

// run is one apply. A single loop owns its progress; each step works in a
// goroutine of its own and reports to that loop.
type run struct {
	Settings
	steps   []*Step
	tracker *tracker.Tracker
	slots   *semaphore.Weighted
	reports chan report
	// writes outlasts a sibling's failure, so that no write is cut off halfway.
	writes context.Context

	graph    *order.Graph
	waits    []int
	released []release
	progress []clusterapply.Event
	running  int
	digests  map[resources.Key]string
}

// release is how far a vertex has let go of those that wait for it.
type release int

const (
	// unblocked lets the dependents start, but neither the next stage nor the prunes.
	unblocked release = iota + 1
	finished
)

// report is what a step tells the loop.
type report struct {
	clusterapply.Event
	index int
	// unblocks lets the dependents start while the wait goes on.
	unblocks bool
	// digest is set once the object is written.
	digest string
	last   bool
}

// Apply runs the steps in the order of their graph. It returns the digests of
// the objects that it wrote, also with a *Failure.
func Apply(ctx context.Context, steps []*Step, graph *order.Graph, settings Settings, onEvent func(clusterapply.Event)) (map[resources.Key]string, error) {
	writes, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	ctx, stop := context.WithCancelCause(writes)
	defer stop(nil)

	r := newRun(writes, steps, graph, settings)
	for i := range steps {
		if graph.Waits[i] == 0 {
			r.start(ctx, i)
		}
	}
	stalled := time.NewTimer(r.WaitTimeout)
	defer stalled.Stop()
	for r.running > 0 {
		select {
		case <-stalled.C:
			if waiting := r.waiting(); len(waiting) > 0 {
				abort(fmt.Errorf("Timed out waiting after %s for resources: [%s]", r.WaitTimeout, strings.Join(waiting, ", ")))
			}
			stalled.Reset(r.WaitTimeout)
		case report := <-r.reports:
			if report.Type == clusterapply.Applied || report.Type == clusterapply.Done {
				stalled.Reset(r.WaitTimeout)
			}
			if report.Type == clusterapply.Failed && !r.continuesAfter(report.index) {
				stop(errStopped)
			}
			r.note(ctx, report, onEvent)
		}
	}
	return r.digests, r.failure(context.Cause(writes))
}

func newRun(writes context.Context, steps []*Step, graph *order.Graph, settings Settings) *run {
	objects := make([]*resources.Object, len(steps))
	for i, step := range steps {
		objects[i] = step.Object()
	}
	return &run{
		Settings: settings, steps: steps, writes: writes,
		tracker: tracker.New(settings.Client, settings.Selector, objects, settings.ListedAt),
		slots:   semaphore.NewWeighted(int64(settings.Concurrency)), reports: make(chan report, 64),
		graph: graph, waits: slices.Clone(graph.Waits), released: make([]release, len(graph.Waits)),
		progress: make([]clusterapply.Event, len(steps)), digests: map[resources.Key]string{},
	}
}

func (r *run) start(ctx context.Context, vertex int) {
	if vertex >= len(r.steps) {
		r.release(ctx, vertex, finished) // a group has no work of its own
		return
	}
	r.running++
	go (&worker{run: r, index: vertex, step: r.steps[vertex]}).work(ctx)
}

func (r *run) release(ctx context.Context, vertex int, now release) {
	before := r.released[vertex]
	if before >= now || ctx.Err() != nil {
		return
	}
	r.released[vertex] = now
	for _, next := range r.graph.Next[vertex] {
		needed := unblocked
		if slices.Contains(r.graph.Barriers, next) {
			needed = finished
		}
		if before >= needed || now < needed {
			continue
		}
		if r.waits[next]--; r.waits[next] == 0 {
			r.start(ctx, next)
		}
	}
}

func (r *run) note(ctx context.Context, report report, onEvent func(clusterapply.Event)) {
	if report.last {
		r.running--
	}
	if report.Type == "" {
		return
	}
	if report.Type == clusterapply.Applied && r.steps[report.index].Planned.Write != nil {
		r.digests[report.Step.Object().Key()] = report.digest
	}
	r.progress[report.index] = report.Event
	if report.Type == clusterapply.Done {
		r.progress[report.index].Object = nil // only a failure needs it, and an app may have thousands
	}
	if onEvent != nil {
		onEvent(report.Event)
	}
	// A failed hook goes only now, so that the listener could still find out why it failed.
	if report.Type == clusterapply.Failed && r.steps[report.index].DeleteOnFailure && report.Object != nil {
		_, err := r.Client.Delete(r.writes, report.Object)
		r.progress[report.index].Err = errors.Join(report.Err, err)
	}
	if report.Type == clusterapply.Done {
		r.release(ctx, report.index, finished)
	} else if report.unblocks {
		r.release(ctx, report.index, unblocked)
	}
}

func (r *run) isWaiting(index int) bool {
	return r.progress[index].Type == clusterapply.Applied || r.progress[index].Type == clusterapply.Waiting
}

func (r *run) continuesAfter(failed int) bool {
	if r.isWaiting(failed) {
		return r.ContinueOnWaitError
	}
	return r.ContinueOnApplyError
}

func (r *run) waiting() []string {
	var waiting []string
	for i, step := range r.steps {
		if r.isWaiting(i) {
			waiting = append(waiting, step.Object().String())
		}
	}
	return waiting
}

func (r *run) failure(cause error) error {
	failure := &clusterapply.Failure{Cause: cause}
	for i, step := range Shown(r.steps) {
		switch last := r.progress[i]; last.Type {
		case clusterapply.Done:
			failure.Done = append(failure.Done, step)
		case clusterapply.Failed:
			failure.Failed = append(failure.Failed, clusterapply.StepError{Step: step, Object: last.Object, Err: last.Err})
		case "":
			failure.NotStarted = append(failure.NotStarted, step)
		default:
			failure.Unfinished = append(failure.Unfinished, step)
		}
	}
	if len(failure.Done) == len(r.steps) {
		return nil
	}
	return failure
}

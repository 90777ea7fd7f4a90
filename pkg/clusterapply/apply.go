package clusterapply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply/internal/order"
	"github.com/deployer/deployer/pkg/clusterapply/internal/tracker"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

// errStopped ends the steps that are under way when another one fails.
var errStopped = errors.New("another change failed")

// run is one apply. A single loop owns its progress; each step works in a
// goroutine of its own and reports to that loop.
type run struct {
	Options
	client  *cluster.Client
	judge   readiness.Judge
	steps   []*Step
	tracker *tracker.Tracker
	slots   *semaphore.Weighted
	reports chan progressReport
	// due holds the steps that wait only for a slot.
	due chan int
	// writes is not cancelled when another step fails, so that no write is cut off halfway.
	writes context.Context
	// stopped is cancelled then.
	stopped context.Context

	graph    *order.Graph
	waits    []int
	released []release
	progress []Event
	applied  []bool
	running  int
	digests  map[resources.Key]string
}

// release says which of the vertices that wait for a vertex may start.
type release int

const (
	// written lets only those start that wait for the write alone.
	written release = iota + 1
	// unblocked lets the dependents start, but neither the next stage nor the prunes.
	unblocked
	finished
)

// progressReport is what a step tells the loop.
type progressReport struct {
	Event
	index int
	// unblocks lets the dependents start while the wait goes on.
	unblocks bool
	// digest is set once the object is written.
	digest string
	last   bool
}

// Apply runs the steps. If one fails, the error is a [*Failure]. Either way it returns the digest
// of each object that it wrote, for the next plan.
func (g *Graph) Apply(caller context.Context, conn *connection.Connection, options Options) (map[resources.Key]string, error) {
	writes, abort := context.WithCancelCause(caller)
	defer abort(nil)
	ctx, stop := context.WithCancelCause(writes)
	defer stop(nil)

	r := newRun(writes, g, (*cluster.Client)(conn), options.withDefaults())
	r.stopped = ctx
	go r.dispatch(ctx)
	defer close(r.due)
	for i := range r.steps {
		if r.graph.Waits[i] == 0 {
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
		case err := <-r.Abort:
			abort(err)
			r.Abort = nil
		case report := <-r.reports:
			if report.Type == Applied || report.Type == Done {
				stalled.Reset(r.WaitTimeout)
			}
			if report.Type == Failed && !r.continuesAfter(report.index) {
				stop(errStopped)
			}
			r.note(ctx, report)
		}
	}
	if err := r.cleanUpHooks(caller); err != nil {
		return r.digests, errors.Join(r.failure(context.Cause(writes)), err)
	}
	return r.digests, r.failure(context.Cause(writes))
}

func newRun(writes context.Context, g *Graph, client *cluster.Client, options Options) *run {
	steps, graph := g.steps, g.order
	return &run{
		Options: options, client: client, steps: steps, writes: writes,
		judge:   readiness.Judge{Config: g.config, KappRules: options.BasicReadiness, IgnoreFailingAPIServices: options.IgnoreFailingAPIServices},
		tracker: tracker.New(client, options.Selector, lists.Map(steps, (*Step).Object), options.ListedAt),
		slots:   semaphore.NewWeighted(int64(options.Concurrency)), reports: make(chan progressReport, 64), due: make(chan int, len(steps)),
		graph: graph, waits: slices.Clone(graph.Waits), released: make([]release, len(graph.Waits)),
		progress: make([]Event, len(steps)), applied: make([]bool, len(steps)), digests: map[resources.Key]string{},
	}
}

func (r *run) start(ctx context.Context, vertex int) {
	if vertex >= len(r.steps) {
		r.release(ctx, vertex, finished) // a group has no work of its own
		return
	}
	r.running++
	r.due <- vertex
}

// dispatch starts a step's goroutine only once it has a slot, since thousands of steps can be due at once.
func (r *run) dispatch(ctx context.Context) {
	for index := range r.due {
		if r.slots.Acquire(ctx, 1) != nil {
			r.reports <- progressReport{last: true}
			continue
		}
		go (&worker{run: r, index: index, step: r.steps[index]}).work(ctx)
	}
}

func (r *run) release(ctx context.Context, vertex int, now release) {
	before := r.released[vertex]
	if before >= now || ctx.Err() != nil {
		return
	}
	r.released[vertex] = now
	for _, next := range r.graph.Next[vertex] {
		needed := unblocked
		if _, isBarrier := slices.BinarySearch(r.graph.Barriers, next); isBarrier {
			needed = finished
		} else if r.graph.AfterWrites.Has(next) {
			needed = written
		}
		if before >= needed || now < needed {
			continue
		}
		if r.waits[next]--; r.waits[next] == 0 {
			r.start(ctx, next)
		}
	}
}

func (r *run) note(ctx context.Context, report progressReport) {
	if report.last {
		r.running--
	}
	if report.Type == "" {
		return
	}
	if report.Type == Applied && r.steps[report.index].Requests() != nil {
		r.digests[report.Step.Object().Key()] = report.digest
	}
	r.progress[report.index] = report.Event
	r.applied[report.index] = r.applied[report.index] || report.Type == Applied
	if report.Type == Done {
		r.progress[report.index].Object = nil // only a failure needs it, and an app may have thousands
	}
	if r.OnEvent != nil {
		r.OnEvent(report.Event)
	}
	switch {
	case report.Type == Done:
		r.release(ctx, report.index, finished)
	case report.unblocks:
		r.release(ctx, report.index, unblocked)
	case report.Type == Applied:
		r.release(ctx, report.index, written)
	}
}

func (r *run) isWaiting(index int) bool {
	return r.progress[index].Type == Applied || r.progress[index].Type == Waiting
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
	failure := &Failure{Cause: cause}
	for i, step := range r.steps {
		switch last := r.progress[i]; last.Type {
		case Done:
			failure.Done = append(failure.Done, step)
		case Failed:
			failure.Failed = append(failure.Failed, StepError{Step: step, Object: last.Object, Err: last.Err})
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

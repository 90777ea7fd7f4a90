package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// roundPatience is how long a round waits without an event before the held events of other steps are printed.
const roundPatience = 2 * time.Second

// rounds prints an apply in kapp's format. kapp alternates between a round that writes every unblocked change and a
// round that checks every awaited one. The apply itself has no rounds and never waits for the display. An event that
// comes early is held until its round, so a plan gives the same log each time.
type rounds struct {
	progress *Progress
	// steps and next are the plan's graph. blockers counts, for each vertex, its predecessors that are not yet printed as done.
	steps    []*clusterapply.Step
	next     [][]int
	blockers []int
	vertex   map[*clusterapply.Step]int

	// applied holds the steps whose write has been reported, whether or not it is shown.
	applied sets.Set[*clusterapply.Step]
	held    []heldEvent

	// These sets follow what has been printed, not the apply itself. due steps are unblocked and not yet written,
	// awaited ones are written and have not ended, and unchecked ones are awaited but have been in no round of waits.
	due, written, awaited, unchecked sets.Set[*clusterapply.Step]
	ended                            int

	// silent holds the steps whose event the current round still expects, and heard is when it last got one.
	silent   sets.Set[*clusterapply.Step]
	heard    time.Time
	ofWrites bool
}

type heldEvent struct {
	clusterapply.Event
	// ofWrite is true for an event of the step's write, and false for one of its wait.
	ofWrite bool
}

// InRounds makes the log follow kapp's rounds. next is the graph from the plan's Order.
func (p *Progress) InRounds(steps []*clusterapply.Step, next [][]int) {
	none := sets.New[*clusterapply.Step]
	r := &rounds{
		progress: p, steps: steps, next: next, blockers: make([]int, len(next)), vertex: map[*clusterapply.Step]int{},
		applied: none(), due: none(), written: none(), awaited: none(), unchecked: none(),
	}
	for _, vertex := range slices.Concat(next...) {
		r.blockers[vertex]++
	}
	for i, step := range steps {
		if r.vertex[step] = i; r.blockers[i] == 0 {
			r.due.Insert(step)
		}
	}
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	p.rounds = r
}

func (r *rounds) record(event clusterapply.Event) {
	e := heldEvent{event, !r.applied.Has(event.Step)}
	if e.Type == clusterapply.Applied {
		r.applied.Insert(e.Step)
	}
	if !r.show(e) {
		r.held = append(r.held, e)
	}
	r.advance()
}

// tick ends a round that has had no event for too long: a write is slow, or a step will never start because another failed.
func (r *rounds) tick() {
	if r.progress.ui.now().Sub(r.heard) >= roundPatience {
		r.silent = nil
		r.advance()
	}
}

// finish shows all that is still held.
func (r *rounds) finish() {
	for len(r.held) > 0 {
		r.silent = nil
		r.advance()
	}
}

// advance begins rounds until one has to wait for an event.
func (r *rounds) advance() {
	for len(r.silent) == 0 && r.beginRound() {
		r.heard = r.progress.ui.now()
		r.held = slices.DeleteFunc(r.held, r.show)
	}
}

func (r *rounds) beginRound() bool {
	writing, waiting := sets.New[*clusterapply.Step](), sets.New[*clusterapply.Step]()
	for _, e := range r.held {
		if e.ofWrite {
			writing.Insert(e.Step)
		} else if r.awaited.Has(e.Step) {
			waiting.Insert(e.Step)
		}
	}
	switch {
	case len(r.unchecked) > 0:
		r.beginWaits(r.unchecked)
		r.unchecked = sets.New[*clusterapply.Step]()
	case len(writing.Intersection(r.due)) > 0:
		r.beginWrites(r.due.Clone())
	case len(waiting) > 0:
		r.beginWaits(waiting)
	case len(writing) > 0:
		r.beginWrites(writing) // a wait rule has let these start early
	default:
		r.held = nil
		return false
	}
	return true
}

func (r *rounds) beginWrites(steps sets.Set[*clusterapply.Step]) {
	r.silent, r.ofWrites = steps, true
	r.progress.printNews(r.progress.heading(fmt.Sprintf("applying %d changes", len(steps)), len(r.written)))
}

func (r *rounds) beginWaits(steps sets.Set[*clusterapply.Step]) {
	r.silent, r.ofWrites = steps, false
	r.progress.printNews(r.progress.heading(fmt.Sprintf("waiting on %d changes", len(r.awaited)), r.ended))
}

// show prints an event if it belongs to the current round.
func (r *rounds) show(e heldEvent) bool {
	switch {
	case r.ofWrites && e.ofWrite && r.silent.Has(e.Step):
		r.showWrite(e.Event)
	case !r.ofWrites && !e.ofWrite && len(r.silent) > 0 && r.awaited.Has(e.Step):
		r.showWait(e.Event)
	default:
		return false
	}
	r.heard = r.progress.ui.now()
	return true
}

func (r *rounds) showWrite(e clusterapply.Event) {
	switch e.Type {
	case clusterapply.Retrying:
		reason := oneLine(errorText(e.Err))
		if e.Step.Op == diff.Exists {
			reason = "External resource doesn't exists"
		}
		r.progress.printNews(plain(writeText(e.Step)), span{yellow, " ^ Retryable error: " + reason})
	case clusterapply.Applied:
		r.awaited.Insert(e.Step)
		r.unchecked.Insert(e.Step)
		fallthrough
	case clusterapply.Failed:
		r.progress.printLines(plain(writeText(e.Step)))
		r.due.Delete(e.Step)
		r.written.Insert(e.Step)
	default:
		return // the write has only begun
	}
	r.silent.Delete(e.Step)
}

func (r *rounds) showWait(e clusterapply.Event) {
	r.silent.Delete(e.Step)
	if e.Type == clusterapply.Waiting {
		r.progress.printNews(ownStateLines("ongoing", waitText(e.Step), e.State.Message)...)
		return
	}
	r.awaited.Delete(e.Step)
	r.ended++
	if e.Type == clusterapply.Failed {
		r.progress.printLines(ownStateLines("fail", waitText(e.Step), e.State.Message)...)
		return
	}
	if e.Step.Strategy == diff.Orphan && e.Step.Wait != "" {
		e.State.Message = "Resource orphaned"
	}
	r.progress.printLines(ownStateLines("ok", waitText(e.Step), e.State.Message)...)
	if vertex, planned := r.vertex[e.Step]; planned {
		r.release(vertex)
	}
}

// ownStateLines is stateLines with the spaces of the message kept, since kapp's have gaps where a part is empty.
func ownStateLines(status, what, message string) []span {
	lines := stateLines("", status, what, "")
	if message != "" {
		lines = append(lines, plain(" ^ "+strings.ReplaceAll(clean(message), "\n", " ")))
	}
	return lines
}

func (r *rounds) release(vertex int) {
	for _, next := range r.next[vertex] {
		switch r.blockers[next]--; {
		case r.blockers[next] > 0:
		case next >= len(r.steps):
			r.release(next) // a group has no work of its own
		case !r.written.Has(r.steps[next]):
			r.due.Insert(r.steps[next])
		}
	}
}

// printNews prints lines unless the same ones were printed a short while ago.
func (p *Progress) printNews(lines ...span) {
	if p.isNews(render(false, lines...)) {
		p.printLines(lines...)
	}
}

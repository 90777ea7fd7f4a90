package ui

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Progress shows one apply. An event only changes counters; output is made at each refresh.
type Progress struct {
	ui *UI
	// live redraws a few lines in place of a log, and brief logs only retries, failures and a periodic count.
	live, brief bool
	started     time.Time
	// A brief log names the app. told is its last count, and toldAt is when that was printed.
	app, told string
	toldAt    time.Time

	total, applied, done, failed int
	// active holds the steps that have begun and not ended.
	active map[*clusterapply.Step]*activity
	begun  int
	// failedWaits are the objects that were written and then failed to become ready.
	failedWaits []*resources.Object

	// unreported holds the failures that have not been printed yet.
	unreported []failedStep

	journal journal
	// rounds, if set, takes the events in place of the journal.
	rounds *rounds
}

type activity struct {
	// order is the step's position among those that have begun.
	order int
	since time.Time
	// event is the newest one of the step.
	event clusterapply.Event
	// causes say why the step is still awaited.
	causes []inspect.Finding
}

func (a *activity) written() bool {
	return a != nil && (a.event.Type == clusterapply.Applied || a.event.Type == clusterapply.Waiting)
}

// StartProgress begins to show an app's apply with the given number of steps. The caller must call Stop.
func (u *UI) StartProgress(app string, steps int) *Progress {
	u.mu.Lock()
	defer u.mu.Unlock()
	p := u.newProgress(steps)
	if p.app, p.brief = oneLine(app), u.forPeople() && !p.live; p.brief && steps > 0 {
		p.printLines(plain(p.app + ": started, " + Count(steps, "step")))
	}
	u.progress = p
	u.refreshSoon()
	return p
}

func (u *UI) newProgress(steps int) *Progress {
	return &Progress{ui: u, started: u.now(), toldAt: u.now(), total: steps, active: map[*clusterapply.Step]*activity{}, live: u.drawsLive()}
}

func (u *UI) drawsLive() bool {
	return u.style.LiveProgress && u.envelope == nil && u.notices.device.takesEscapes()
}

// Event takes note of a step's progress.
func (p *Progress) Event(event clusterapply.Event) {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	switch event.Type {
	case clusterapply.Applying:
		p.begun++
		p.active[event.Step] = &activity{order: p.begun, since: p.ui.now()}
	case clusterapply.Applied:
		p.applied++
	}
	if !p.live && (!p.brief || !routine(event)) {
		p.record(event)
	}
	switch event.Type {
	case clusterapply.Done:
		p.done++
		// The displays that show only counts would hide that nothing has confirmed this.
		if event.State.Message == readiness.NoStatus && (p.live || p.brief) {
			p.printLines(span{yellow, oneLine(event.Step.Object().String()) + ": " + readiness.NoStatus})
		}
		delete(p.active, event.Step)
	case clusterapply.Failed:
		p.failed++
		p.unreported = append(p.unreported, failedStep{p.ui.now(), event.Err})
		if a := p.active[event.Step]; a.written() {
			p.failedWaits = append(p.failedWaits, cmp.Or(event.Object, a.event.Object, event.Step.Object()))
		}
		delete(p.active, event.Step)
	}
	if current := p.active[event.Step]; current != nil {
		current.event = event
	}
}

// Stop ends the display. It does nothing the second time.
func (p *Progress) Stop() {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	if p.ui.progress != p {
		return
	}
	p.ui.progress = nil
	p.ui.eraseLive()
	if !p.live {
		p.finishJournal()
	}
}

// Awaited returns the newest Waiting event of each step that is not ready yet.
func (p *Progress) Awaited() []clusterapply.Event {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	events := lists.Map(p.oldestFirst(), func(a *activity) clusterapply.Event { return a.event })
	return slices.DeleteFunc(events, func(event clusterapply.Event) bool { return event.Type != clusterapply.Waiting })
}

// Stuck returns the objects whose wait failed, and then those that are still awaited.
func (p *Progress) Stuck() []*resources.Object {
	awaited := lists.Map(p.Awaited(), func(event clusterapply.Event) *resources.Object { return cmp.Or(event.Object, event.Step.Object()) })
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	return slices.Concat(p.failedWaits, awaited)
}

// Child is an object that a controller made for an awaited one.
type Child struct {
	Object *resources.Object
	State  clusterapply.State
}

func (p *Progress) tick() {
	p.reportFailures()
	if p.live {
		width, height := p.ui.notices.device.size()
		p.ui.drawLive(p.frame(width, height))
	} else {
		p.printJournal()
	}
}

func (p *Progress) oldestFirst() []*activity {
	return slices.SortedFunc(maps.Values(p.active), func(a, b *activity) int { return a.order - b.order })
}

// writeText returns text such as "create deployment/web (apps/v1) namespace: default".
func writeText(step *clusterapply.Step) string {
	return string(step.Op) + " " + step.Object().String()
}

// waitText returns text such as "reconcile deployment/web (apps/v1) namespace: default".
func waitText(step *clusterapply.Step) string {
	return cmp.Or(string(step.Wait), "noop") + " " + step.Object().String()
}

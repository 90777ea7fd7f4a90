package ui

import (
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/pkg/clusterapply"
)

// repeatInterval is the shortest time between two prints of the same message about a wait.
const repeatInterval = time.Minute

// journal holds progress lines, in kapp's format, until the next refresh. It
// gathers events into batches, because a batch's header counts its changes.
type journal struct {
	batches []*batch
	// told is when each message about an ongoing wait was last printed.
	told               map[string]time.Time
	headedAt, repeated time.Time
}

type batch struct {
	waiting bool
	// before is how many steps had passed this phase when the batch began.
	before int
	// changes is how many were written in the batch, or awaited at its start.
	changes int
	lines   []span
}

func (p *Progress) record(event clusterapply.Event) {
	if p.rounds != nil {
		p.rounds.record(event)
		return
	}
	switch event.Type {
	case clusterapply.Applying:
		p.add(false, plain(writeText(event.Step))).changes++
	case clusterapply.Retrying:
		p.addNews(false, plain(writeText(event.Step)), span{yellow, " ^ Retryable error: " + oneLine(errorText(event.Err))})
	case clusterapply.Waiting:
		p.addNews(true, stateLines("", "ongoing", waitText(event.Step), event.State.Message)...)
	case clusterapply.Done:
		p.add(true, stateLines("", "ok", waitText(event.Step), event.State.Message)...)
	case clusterapply.Failed:
		// The error that ends the command says why.
		if p.active[event.Step].written() {
			p.add(true, stateLines("", "fail", waitText(event.Step), "")...)
		}
	}
}

// Children lists the children of a step under its Waiting event, if it is still awaited.
func (p *Progress) Children(event clusterapply.Event, children []Child) {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	if p.live || p.active[event.Step] == nil {
		return
	}
	lines := stateLines("", "ongoing", waitText(event.Step), event.State.Message)
	if p.rounds != nil {
		lines = ownStateLines("ongoing", waitText(event.Step), event.State.Message)
	}
	for _, child := range children {
		lines = append(lines, stateLines(" L ", child.State.Status, "waiting on "+child.Object.String(), child.State.Message)...)
	}
	if p.rounds == nil {
		p.addNews(true, lines...)
	} else if p.rounds.awaited.Has(event.Step) {
		p.printNews(lines...)
	}
}

func stateLines(prefix, status, what, message string) []span {
	lines := []span{{colorOf(status), prefix + status + ": " + what}}
	if message != "" {
		lines = append(lines, plain(strings.Repeat(" ", len(prefix))+" ^ "+oneLine(message)))
	}
	return lines
}

// addNews adds lines unless the same ones were printed a short while ago.
func (p *Progress) addNews(waiting bool, lines ...span) {
	if p.isNews(render(false, lines...)) {
		p.add(waiting, lines...)
	}
}

// isNews reports whether a message was not printed within repeatInterval, and if so records it as printed now.
func (p *Progress) isNews(message string) bool {
	if p.ui.now().Sub(p.journal.told[message]) < repeatInterval {
		return false
	}
	if p.journal.told == nil {
		p.journal.told = map[string]time.Time{}
	}
	p.journal.told[message] = p.ui.now()
	return true
}

func (p *Progress) add(waiting bool, lines ...span) *batch {
	j := &p.journal
	if len(j.batches) == 0 || j.batches[len(j.batches)-1].waiting != waiting {
		next := &batch{before: p.applied}
		if waiting {
			next = &batch{waiting: true, before: p.done, changes: len(p.active)}
		}
		j.batches = append(j.batches, next)
	}
	last := j.batches[len(j.batches)-1]
	last.lines = append(last.lines, lines...)
	return last
}

func (p *Progress) printJournal() {
	if p.brief {
		p.printBrief()
		return
	}
	j, now := &p.journal, p.ui.now()
	// Repeat the state of a long wait, so that CI does not kill the job for lack of output.
	if now.Sub(j.repeated) >= repeatInterval/10 {
		j.repeated = now
		for _, a := range p.oldestFirst() {
			if a.event.Type == clusterapply.Waiting {
				p.record(a.event)
			}
		}
	}
	if p.rounds != nil {
		p.rounds.tick()
	}
	for _, b := range j.batches {
		// In a large apply writes and waits alternate line by line, and headers would double the output.
		if len(b.lines) >= p.total/50 || now.Sub(j.headedAt) >= time.Second {
			j.headedAt = now
			verb := "applying"
			if b.waiting {
				verb = "waiting on"
			}
			p.printLines(p.heading(fmt.Sprintf("%s %d changes", verb, max(b.changes, 1)), b.before))
		}
		p.printLines(b.lines...)
	}
	j.batches = nil
}

func (p *Progress) finishJournal() {
	p.printJournal()
	if p.rounds != nil {
		p.rounds.finish()
	}
	if !p.brief && p.done > 0 && p.done >= p.total && p.failed == 0 {
		p.printLines(p.heading("applying complete", p.done), p.heading("waiting complete", p.done))
	}
}

func (p *Progress) heading(text string, done int) span {
	return plain(fmt.Sprintf("---- %s [%d/%d done] ----", text, done, max(p.total, p.begun)))
}

// clock returns the time stamp that starts a line of progress.
func (u *UI) clock() string { return u.now().Format("3:04:05PM: ") }

func (p *Progress) printLines(lines ...span) {
	clock := plain(p.ui.clock())
	for _, line := range lines {
		p.ui.writeLines(p.ui.notices, flowing, clock, line)
	}
}

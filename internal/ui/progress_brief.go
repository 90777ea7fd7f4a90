package ui

import (
	"time"

	"github.com/deployer/deployer/pkg/clusterapply"
)

// briefInterval is how often a log for people says how far an apply is.
const briefInterval = 5 * time.Second

// routine reports whether a log for people leaves an event out.
func routine(event clusterapply.Event) bool {
	return event.Type != clusterapply.Retrying && event.Type != clusterapply.Failed
}

// dueLine says how far the apply is, or nothing if it is too soon. It repeats itself
// now and then, so that CI does not kill the job for lack of output.
func (p *Progress) dueLine() string {
	since := p.ui.now().Sub(p.toldAt)
	if since < briefInterval {
		return ""
	}
	line := p.oneLine()
	if line == p.told && since < repeatInterval {
		return ""
	}
	p.told, p.toldAt = line, p.ui.now()
	return line
}

// printBrief prints retries and failures at once, and now and then the count and the longest wait.
func (p *Progress) printBrief() {
	for _, b := range p.journal.batches {
		p.printLines(b.lines...)
	}
	p.journal.batches = nil
	if line := p.dueLine(); line != "" {
		p.printLines(plain(p.app + ": " + line))
	}
}

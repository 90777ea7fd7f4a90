package ui

import (
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/inspect"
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

// failureDelay is how long a failure waits before it is printed. If the apply ends sooner, only the command's error
// reports it, so it does not appear twice.
const failureDelay = 2 * time.Second

type failedStep struct {
	at  time.Time
	err error
}

// reportFailures prints the failures older than failureDelay, as long as other steps are still running.
func (p *Progress) reportFailures() {
	for len(p.active) > 0 && len(p.unreported) > 0 && p.ui.now().Sub(p.unreported[0].at) >= failureDelay {
		p.printLines(span{red, "failed: " + oneLine(errorText(p.unreported[0].err))})
		p.unreported = p.unreported[1:]
	}
}

// Causes shows why a step is not ready, if it is still awaited. A log prints each reason at most once a minute,
// even if its message changes.
func (p *Progress) Causes(step *clusterapply.Step, findings []inspect.Finding) {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	a := p.active[step]
	if a == nil {
		return
	}
	a.causes = findings
	for _, f := range findings {
		if !p.live && p.isNews(waitText(step)+f.Reason) {
			p.printJournal()
			p.printLines(span{yellow, "held up: " + step.Object().String()}, plain(" ^ "+causeText(f)))
		}
	}
}

// causeText puts the reason first, so that it stays visible when a narrow window cuts the line.
func causeText(f inspect.Finding) string {
	text := f.Reason
	if f.Message != "" {
		text += ": " + f.Message
	}
	return oneLine(text + " (" + f.Object + ")")
}

// oneLine returns text such as "3 of 7 done; deployment/web: 1 of 2 pods ready".
func (p *Progress) oneLine() string {
	text := fmt.Sprintf("%d of %d done", p.done, max(p.total, p.begun))
	for _, a := range p.oldestFirst() {
		if o, why := a.event.Step.Object(), a.why(); why != "" {
			return oneLine(fmt.Sprintf("%s; %s/%s: %s", text, strings.ToLower(o.GetKind()), o.GetName(), why))
		}
	}
	return text
}

package ui

import (
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/clusterapply"
)

// Causes says what holds up a step, if it is still awaited. A log tells of
// each reason once a minute, however often its message is reworded.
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

// causeText leads with the reason, which a narrow window then still shows.
func causeText(f inspect.Finding) string {
	text := f.Reason
	if f.Message != "" {
		text += ": " + f.Message
	}
	return oneLine(text + " (" + f.Object + ")")
}

package ui

import (
	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/pkg/clusterapply"
)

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

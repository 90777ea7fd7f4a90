package ui

import (
	"fmt"
	"time"

	"github.com/deployer/deployer/pkg/clusterapply"
)

const (
	// manySteps is the largest apply whose log for people has lines for every step.
	manySteps = 50
	// briefInterval is how often the log of a larger apply says how far it is.
	briefInterval = 5 * time.Second
)

// routine reports whether the log of a large apply leaves an event out.
func routine(event clusterapply.Event) bool {
	return event.Type != clusterapply.Retrying && event.Type != clusterapply.Failed
}

// printBrief prints retries and failures at once, and now and then the count and the longest waits.
func (p *Progress) printBrief() {
	j, now := &p.journal, p.ui.now()
	if now.Sub(j.repeated) >= briefInterval {
		j.repeated = now
		p.addNews(true, p.heading(fmt.Sprintf("%d changes under way", len(p.active)), p.done))
		active := p.oldestFirst()
		for _, a := range active[:min(len(active), liveSteps)] {
			if a.event.Type == clusterapply.Waiting && now.Sub(a.since) >= briefInterval/2 {
				p.record(a.event)
			}
		}
	}
	for _, b := range j.batches {
		p.printLines(b.lines...)
	}
	j.batches = nil
}

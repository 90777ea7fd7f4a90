package ui

import "time"

// failureDelay is how long a failure is left to the error that ends the command, so that it is not said twice.
const failureDelay = 2 * time.Second

type failedStep struct {
	at  time.Time
	err error
}

// reportFailures prints the failures after which other steps keep the apply going.
func (p *Progress) reportFailures() {
	for len(p.active) > 0 && len(p.unreported) > 0 && p.ui.now().Sub(p.unreported[0].at) >= failureDelay {
		p.printLines(span{red, "failed: " + oneLine(errorText(p.unreported[0].err))})
		p.unreported = p.unreported[1:]
	}
}

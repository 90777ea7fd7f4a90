package ui

import "time"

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

package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/clusterapply"
)

const (
	// liveSteps is how many of the steps under way are shown.
	liveSteps = 6
	barWidth  = 20
)

// frame returns the lines of the live display, which must fit the window to be erased again.
func (p *Progress) frame(width, height int) []span {
	now := p.ui.now()
	total := max(p.total, p.begun)
	status := fmt.Sprintf("%d of %d done", p.done, total)
	if p.failed > 0 {
		status += fmt.Sprintf(", %d failed", p.failed)
	}
	status += ", " + now.Sub(p.started).Truncate(time.Second).String()
	if filled := barWidth * p.done / max(total, 1); width > len(status)+barWidth+4 {
		status = "[" + strings.Repeat("=", filled) + strings.Repeat(" ", barWidth-filled) + "] " + status
	}
	lines := []span{{bold, status}}

	active := p.oldestFirst()
	shown := min(len(active), liveSteps, max(height-4, 0)/2)
	for _, a := range active[:shown] {
		what := writeText(a.event.Step)
		if a.event.Type == clusterapply.Waiting {
			what = waitText(a.event.Step)
		}
		lines = append(lines, plain(fmt.Sprintf("%6s  %s", now.Sub(a.since).Truncate(time.Second), oneLine(what))))
		if why := a.why(); why != "" {
			lines = append(lines, span{yellow, "        " + oneLine(why)})
		}
	}
	return fitFrame(lines, len(active)-shown, width)
}

// fitFrame ends the lines of a live display with a count of what it has no room for, and cuts them to the window.
func fitFrame(lines []span, more, width int) []span {
	if more > 0 {
		lines = append(lines, span{faint, fmt.Sprintf("        and %d more", more)})
	}
	return lists.Map(lines, func(line span) span { return span{line.color, truncate(line.text, width-1)} })
}

// why returns what holds a step up, or "".
func (a *activity) why() string {
	switch {
	case a.event.Type != clusterapply.Waiting:
		return errorText(a.event.Err)
	case len(a.causes) > 0:
		return causeText(a.causes[0])
	}
	return cmp.Or(a.event.State.Message, "Waiting")
}

func (u *UI) drawLive(lines []span) {
	u.eraseLive()
	u.use(u.notices)
	// Line wrapping is off while drawing: a wide character could make a line wrap, and eraseLive would then miss a row.
	text := "\x1b[?7l\n"
	for _, line := range lines {
		text += render(u.notices.color, line) + "\n"
	}
	_, _ = u.notices.WriteString(text + "\x1b[?7h")
	u.drawn = 1 + len(lines)
}

func (u *UI) eraseLive() {
	if u.drawn > 0 {
		u.use(u.notices)
		fmt.Fprintf(u.notices, "\r\x1b[%dA\x1b[J", u.drawn)
		u.drawn = 0
	}
}

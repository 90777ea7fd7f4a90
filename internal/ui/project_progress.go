package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deployer/deployer/pkg/appset"
)

// ProjectProgress shows the apply of a project, with a line for each app.
type ProjectProgress struct {
	ui   *UI
	live bool
	apps []*appset.AppPlan
	// steps has the apps whose apply has started.
	steps map[*appset.AppPlan]*Progress
	ended map[*appset.AppPlan]bool
}

// StartProjectProgress begins to show an apply. Stop must follow.
func (u *UI) StartProjectProgress(plan *appset.Plan) *ProjectProgress {
	p := &ProjectProgress{ui: u, live: u.drawsLive(), apps: plan.Apps, steps: map[*appset.AppPlan]*Progress{}, ended: map[*appset.AppPlan]bool{}}
	p.Resume()
	return p
}

// Resume shows the display again after Stop.
func (p *ProjectProgress) Resume() {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	p.ui.progress = p
	p.ui.refreshSoon()
}

// Begin returns the Progress that receives the events of an app's apply or rollback. That Progress prints nothing itself.
func (p *ProjectProgress) Begin(a *appset.AppPlan, doing string, steps int) *Progress {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	p.steps[a] = p.ui.newProgress(steps)
	// Marking it live keeps it from logging events. It is never drawn by itself: this display reads its counters.
	p.steps[a].live = true
	if !p.live && steps > 0 {
		p.print(a, plain(doing+", "+Count(steps, "step")))
	}
	return p.steps[a]
}

// End prints the final line of an app.
func (p *ProjectProgress) End(outcome appset.Outcome) {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	a := outcome.App
	p.ended[a] = true
	line := span{green, "ready"}
	switch {
	case outcome.Err != nil:
		first, _, _ := strings.Cut(outcome.Err.Error(), "\n")
		p.print(a, span{red, "failed: " + first})
		return
	case a.Orphans():
		line.text = "orphaned"
	case a.Removes:
		line.text = "deleted"
	case len(outcome.Ran.Steps) == 0:
		// The plan has already listed the app as unchanged.
		return
	}
	line.text += " in " + p.ui.now().Sub(p.steps[a].started).Round(100*time.Millisecond).String()
	if outcome.Revision > 0 {
		line.text += fmt.Sprintf(" (revision %d)", outcome.Revision)
	}
	p.print(a, line)
}

// Stop ends the display.
func (p *ProjectProgress) Stop() {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	p.ui.progress = nil
	p.ui.eraseLive()
}

func (p *ProjectProgress) print(a *appset.AppPlan, line span) {
	p.ui.writeLines(p.ui.notices, flowing, plain(p.ui.clock()+oneLine(appOn(a))+": "), line)
}

func (p *ProjectProgress) tick() {
	if p.live {
		p.ui.drawLive(p.frame(p.ui.notices.device.size()))
		return
	}
	for _, a := range p.apps {
		if p.steps[a] != nil && !p.ended[a] {
			if line := p.steps[a].dueLine(); line != "" {
				p.print(a, plain(line))
			}
		}
	}
}

// frame returns a line for each running app, and then for as many waiting ones as fit the window.
func (p *ProjectProgress) frame(width, height int) []span {
	var running, waiting []span
	for _, a := range p.apps {
		switch name := oneLine(appOn(a)); {
		case p.ended[a]:
		case p.steps[a] == nil:
			waiting = append(waiting, span{faint, fmt.Sprintf("%6s  %s: waits for its turn", "", name)})
		default:
			running = append(running, plain(fmt.Sprintf("%6s  %s: %s", p.ui.now().Sub(p.steps[a].started).Truncate(time.Second), name, p.steps[a].oneLine())))
		}
	}
	lines := slices.Concat(running, waiting)
	if room := max(height-3, 1); len(lines) > room {
		return fitFrame(lines[:room-1], len(lines)-room+1, width)
	}
	return fitFrame(lines, 0, width)
}

package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
)

// ProjectProgress shows the apply of a project, with a line for each app.
type ProjectProgress struct {
	ui   *UI
	live bool
	apps []*appProgress
}

type appProgress struct {
	*appset.AppPlan
	// steps is nil until the app's apply has started.
	steps *Progress
	ended bool
}

// StartProjectProgress begins to show an apply. Stop must follow.
func (u *UI) StartProjectProgress(plan *appset.Plan) *ProjectProgress {
	p := &ProjectProgress{ui: u, live: u.drawsLive(), apps: lists.Map(plan.Apps, func(a *appset.AppPlan) *appProgress { return &appProgress{AppPlan: a} })}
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

func (p *ProjectProgress) find(plan *appset.AppPlan) *appProgress {
	return p.apps[slices.IndexFunc(p.apps, func(a *appProgress) bool { return a.AppPlan == plan })]
}

// Begin returns the Progress that receives the events of an app's apply or rollback. That Progress prints nothing itself.
func (p *ProjectProgress) Begin(plan *appset.AppPlan, doing string, steps int) *Progress {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	a := p.find(plan)
	a.steps = p.ui.newProgress(steps)
	// Marking it live keeps it from logging events. It is never drawn by itself: this display reads its counters.
	a.steps.live = true
	if !p.live && steps > 0 {
		p.print(a, plain(doing+", "+Count(steps, "step")))
	}
	return a.steps
}

// End prints the final line of an app.
func (p *ProjectProgress) End(outcome appset.Outcome) {
	p.ui.mu.Lock()
	defer p.ui.mu.Unlock()
	a := p.find(outcome.App)
	a.ended = true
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
	line.text += " in " + p.ui.now().Sub(a.steps.started).Round(100*time.Millisecond).String()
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

func (p *ProjectProgress) print(a *appProgress, line span) {
	p.ui.writeLines(p.ui.notices, flowing, plain(p.ui.clock()+oneLine(appOn(a.AppPlan))+": "), line)
}

func (p *ProjectProgress) tick() {
	if p.live {
		p.ui.drawLive(p.frame(p.ui.notices.device.size()))
		return
	}
	for _, a := range p.apps {
		if a.steps != nil && !a.ended {
			if line := a.steps.dueLine(); line != "" {
				p.print(a, plain(line))
			}
		}
	}
}

// frame returns a line for each running app, and then for as many waiting ones as fit the window.
func (p *ProjectProgress) frame(width, height int) []span {
	var running, waiting []span
	for _, a := range p.apps {
		switch name := oneLine(appOn(a.AppPlan)); {
		case a.ended:
		case a.steps == nil:
			waiting = append(waiting, span{faint, fmt.Sprintf("%6s  %s: waits for its turn", "", name)})
		default:
			running = append(running, plain(fmt.Sprintf("%6s  %s: %s", p.ui.now().Sub(a.steps.started).Truncate(time.Second), name, a.steps.oneLine())))
		}
	}
	lines := slices.Concat(running, waiting)
	if room := max(height-3, 1); len(lines) > room {
		lines = append(lines[:room-1], span{faint, fmt.Sprintf("        and %d more", len(lines)-room+1)})
	}
	for i := range lines {
		lines[i].text = truncate(lines[i].text, width-1)
	}
	return lines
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

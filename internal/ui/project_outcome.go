package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
)

// state is how an app's apply ended, as JSON names it.
func (o Outcome) state() string {
	switch {
	case o.Err != nil:
		return "failed"
	case o.Started:
		return "succeeded"
	case len(o.HeldBackBy) > 0:
		return "held-back"
	}
	return "not-started"
}

// listedAs is the state, but tells an unchanged app from one that succeeded in a change.
func (o Outcome) listedAs() string {
	if o.state() == "succeeded" && !o.Changed {
		return "unchanged"
	}
	return o.state()
}

func appOn(a *appset.AppPlan) string { return a.App.Name + " on " + a.Context }

// ExplainProject follows a project's error with the causes, what became of each app, and how to go on.
func (u *UI) ExplainProject(outcomes []Outcome, goOn string) {
	for _, o := range outcomes {
		if o.Err != nil && (len(o.Findings) > 0 || o.GoBack != "" || o.RolledBack) {
			u.complain(span{red, "== " + appOn(o.App)})
			u.Explain(&o)
		}
	}
	for _, list := range []struct{ state, title string }{
		{"unchanged", "Unchanged"}, {"succeeded", "Succeeded"}, {"failed", "Failed"}, {"held-back", "Held back"}, {"not-started", "Not started"},
	} {
		var lines []string
		for _, same := range lists.GroupBy(outcomes, func(o Outcome) string { return o.listedAs() + o.App.App.Name + o.cause() }) {
			if first := same[0]; first.listedAs() == list.state {
				on := lists.Map(same, func(o Outcome) *appset.AppPlan { return o.App })
				lines = append(lines, oneLine(fmt.Sprintf("%s on %s%s", first.App.App.Name, contextList(on), first.cause())))
			}
		}
		u.complainOf(list.title, lines...)
	}
	u.complain(plain(goOn))
}

func (o Outcome) cause() string {
	if len(o.HeldBackBy) == 0 {
		return ""
	}
	return " (by " + strings.Join(lists.Map(o.HeldBackBy, appOn), ", ") + ")"
}

// ChangedApps names the apps that a run has changed, and those that it has not.
func (u *UI) ChangedApps(outcomes []Outcome) {
	var changed, unchanged []string
	for _, same := range lists.GroupBy(outcomes, func(o Outcome) string { return o.App.App.Name }) {
		if name := same[0].App.App.Name; slices.ContainsFunc(same, func(o Outcome) bool { return o.Changed }) {
			changed = append(changed, name)
		} else {
			unchanged = append(unchanged, name)
		}
	}
	text := "Changed: " + strings.Join(changed, ", ")
	if len(unchanged) > 0 {
		text += "\nUnchanged: " + fewNames(unchanged)
	}
	u.Notice(text)
}

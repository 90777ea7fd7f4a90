package ui

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
)

// AppOutcome is how one app of a project ended.
type AppOutcome struct {
	appset.Outcome
	Details Outcome
}

// The states of an app after an apply, as JSON names them.
const (
	appSucceeded  = "succeeded"
	appFailed     = "failed"
	appHeldBack   = "held-back"
	appNotStarted = "not-started"
)

const appUnchanged = "unchanged"

func (o AppOutcome) state() string {
	switch {
	case o.Err != nil:
		return appFailed
	case o.Started:
		return appSucceeded
	case len(o.HeldBackBy) > 0:
		return appHeldBack
	}
	return appNotStarted
}

// listedAs is the state, but tells an unchanged app from one that succeeded in a change.
func (o AppOutcome) listedAs() string {
	if o.state() == appSucceeded && !o.Changed {
		return appUnchanged
	}
	return o.state()
}

func appOn(a *appset.AppPlan) string { return a.App.Name + " on " + a.Context }

// ExplainProject follows a project's error with the causes, what became of each app, and how to go on.
func (u *UI) ExplainProject(outcomes []AppOutcome, goOn string) {
	for _, o := range outcomes {
		if o.Err != nil && (len(o.Details.Findings) > 0 || o.Details.GoBack != "" || o.RolledBack) {
			u.complain(span{red, "== " + appOn(o.App)})
			u.Explain(&o.Details)
		}
	}
	for _, list := range []struct{ state, title string }{
		{appUnchanged, "Unchanged"}, {appSucceeded, "Succeeded"}, {appFailed, "Failed"}, {appHeldBack, "Held back"}, {appNotStarted, "Not started"},
	} {
		var lines []string
		for _, same := range lists.GroupBy(outcomes, func(o AppOutcome) string { return o.listedAs() + o.App.App.Name + o.cause() }) {
			if first := same[0]; first.listedAs() == list.state {
				on := lists.Map(same, func(o AppOutcome) *appset.AppPlan { return o.App })
				lines = append(lines, oneLine(fmt.Sprintf("%s on %s%s", first.App.App.Name, contextList(on), first.cause())))
			}
		}
		if len(lines) > 0 {
			u.complain(span{bold, list.title + ":\n"}, plain(indent(strings.Join(lines, "\n"), "  ")))
		}
	}
	u.complain(plain(goOn))
}

func (o AppOutcome) cause() string {
	if len(o.HeldBackBy) == 0 {
		return ""
	}
	return " (by " + strings.Join(lists.Map(o.HeldBackBy, appOn), ", ") + ")"
}

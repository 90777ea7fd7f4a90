package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/history"
)

type runJSON struct {
	Run    string         `json:"run"`
	Time   string         `json:"time"`
	User   string         `json:"user"`
	Result history.Result `json:"result"`
	commitJSON
	CIRun     string       `json:"ciRun,omitempty"`
	Account   string       `json:"account,omitempty"`
	Message   string       `json:"message,omitempty"`
	TakesBack []string     `json:"takesBack,omitempty"`
	Apps      []runAppJSON `json:"apps"`

	shortCommit string
}

type runAppJSON struct {
	Context   string         `json:"context"`
	App       string         `json:"app"`
	Namespace string         `json:"namespace"`
	Change    history.Change `json:"change"`
}

// listedApps is how many of a run's apps the table for people names.
const listedApps = 8

// Runs lists the runs of an environment.
func (u *UI) Runs(environment string, runs []history.Run) error {
	items := lists.Map(runs, func(r history.Run) runJSON {
		return runJSON{
			Run: clean(r.Run), Time: timestamp(r.Time), User: clean(r.User), Result: r.Result, commitJSON: newCommitJSON(r.Commit), shortCommit: r.Commit.String(),
			CIRun: clean(r.CIRun), Account: clean(r.Account), Message: clean(r.Message), TakesBack: r.TakesBack,
			Apps: lists.Map(r.Apps, func(a history.RunApp) runAppJSON { return runAppJSON{a.Context, a.Name, a.StateNamespace, a.Change} }),
		}
	})
	unused := func(value func(runJSON) string) bool {
		return u.forPeople() && !slices.ContainsFunc(items, func(r runJSON) bool { return value(r) != "" })
	}
	t := table{title: "Runs of environment '" + environment + "'", content: "runs", columns: []column{
		{key: "run", title: "Run"},
		{key: "time", title: "Time", minor: true},
		{key: "user", title: "User"},
		{key: "result", title: "Result", colored: true},
		{key: "apps", title: "Apps"},
		{key: "commit", title: "Commit", hidden: unused(func(r runJSON) string { return r.Commit })},
		{key: "message", title: "Message", hidden: unused(func(r runJSON) string { return r.Message })},
	}}
	return list(u, "runs", items, t, func(r runJSON) []string {
		apps := r.appNames()
		text := strings.Join(apps, ", ")
		if u.forPeople() {
			r.Message, text = truncate(escape.Line(r.Message), listedMessage), fewNames(apps)
		}
		if len(r.TakesBack) > 0 {
			text = "rollback of " + text
		}
		return []string{r.Run, r.Time, r.User, string(r.Result), text, r.shortCommit, r.Message}
	})
}

func (r runJSON) appNames() []string {
	return lists.Map(lists.GroupBy(r.Apps, func(a runAppJSON) string { return a.App + " " + string(a.Change) }), func(same []runAppJSON) string {
		if same[0].Change == history.Updated {
			return same[0].App
		}
		return fmt.Sprintf("%s (%s)", same[0].App, same[0].Change)
	})
}

func fewNames(names []string) string {
	return strings.ReplaceAll(firstFew(names, listedApps), "\n", ", ")
}

// ChangedApps names the apps that a run has changed, and those that it has not.
func (u *UI) ChangedApps(outcomes []AppOutcome) {
	var changed, unchanged []string
	for _, same := range lists.GroupBy(outcomes, func(o AppOutcome) string { return o.App.App.Name }) {
		if name := same[0].App.App.Name; slices.ContainsFunc(same, func(o AppOutcome) bool { return o.Changed }) {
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

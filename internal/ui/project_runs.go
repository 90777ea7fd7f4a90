package ui

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/history"
)

type runJSON struct {
	Run    string         `json:"run"`
	Time   string         `json:"time"`
	User   string         `json:"user"`
	Result history.Result `json:"result"`
	originJSON
	TakesBack []string     `json:"takesBack,omitempty"`
	Apps      []runAppJSON `json:"apps"`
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
			Run: clean(r.Run), Time: timestamp(r.Time), User: clean(r.User), Result: r.Result, originJSON: newOriginJSON(r.Origin), TakesBack: r.TakesBack,
			Apps: lists.Map(r.Apps, func(a history.RunApp) runAppJSON { return runAppJSON{a.Context, a.Name, a.StateNamespace, a.Change} }),
		}
	})
	t := table{title: "Runs of environment '" + environment + "'", content: "runs", columns: []column{
		{title: "Run"},
		{title: "Time", minor: true},
		{title: "User"},
		{title: "Result", colored: true},
		{title: "Apps"},
		{title: "Commit", sparse: u.forPeople()},
		{title: "Message", sparse: u.forPeople()},
	}}
	return list(u, "runs", items, t, func(r runJSON) []string {
		apps := r.appNames()
		text := strings.Join(apps, ", ")
		if u.forPeople() {
			text = fewNames(apps)
		}
		if len(r.TakesBack) > 0 {
			text = "rollback of " + text
		}
		return []string{r.Run, r.Time, r.User, string(r.Result), text, r.shortCommit, u.listedMessage(r.Message)}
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

func fewNames(names []string) string { return strings.Join(firstFew(names, listedApps), ", ") }

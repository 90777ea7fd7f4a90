package ui

import (
	"fmt"
	"slices"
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

// listedApps is how many apps or runs one line for people names.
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
		{key: "apps", title: "Changed apps"},
		{title: "Takes back", sparse: u.forPeople()},
		{title: "Commit", sparse: u.forPeople()},
		{title: "Message", sparse: u.forPeople()},
	}}
	if slices.ContainsFunc(runs, func(r history.Run) bool { return strings.Contains(r.Run, "@") }) {
		t.notes = append(t.notes, "CONTEXT/NAMESPACE/APP@REVISION is a deploy of one app outside any run; it can be taken back like a run")
	}
	if slices.ContainsFunc(runs, func(r history.Run) bool { return r.Result == history.Unfinished }) {
		t.notes = append(t.notes, "An unfinished run is still going, or was killed; its apps are those that it was to change")
	}
	join := func(names []string) string { return strings.Join(names, ", ") }
	if u.forPeople() {
		join = fewNames
	}
	return list(u, "runs", items, t, func(r runJSON) []string {
		return []string{r.Run, r.Time, r.User, string(r.Result), join(r.appNames()), join(r.TakesBack), r.shortCommit, u.listedMessage(r.Message)}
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

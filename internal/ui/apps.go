package ui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
)

type appJSON struct {
	Name       string         `json:"name"`
	Namespace  string         `json:"namespace"`
	Label      string         `json:"label"`
	Mode       string         `json:"mode,omitempty"`
	Chart      string         `json:"chart,omitempty"`
	LastChange *appChangeJSON `json:"lastChange,omitempty"`

	last app.Change
}

type appChangeJSON struct {
	Name        string   `json:"name,omitempty"`
	StartedAt   string   `json:"startedAt"`
	FinishedAt  string   `json:"finishedAt,omitempty"`
	Successful  *bool    `json:"successful,omitempty"`
	Description string   `json:"description"`
	Namespaces  []string `json:"namespaces"`
}

func newAppChangeJSON(name string, c app.Change) *appChangeJSON {
	return &appChangeJSON{name, timestamp(c.StartedAt), timestamp(c.FinishedAt), c.Successful, clean(c.Description), lists.Map(c.Namespaces, clean)}
}

func newAppJSON(info app.Info) appJSON {
	a := appJSON{Name: info.Name, Namespace: info.StateNamespace, Label: info.Selector, Mode: string(info.Mode), Chart: clean(info.Chart), last: info.LastChange}
	if !a.last.StartedAt.IsZero() {
		a.LastChange = newAppChangeJSON(info.LastChangeName, a.last)
	}
	return a
}

// Apps lists the apps of a namespace, or of all if it is empty.
func (u *UI) Apps(namespace string, apps []app.Info) error {
	t := table{title: "Apps in namespace '" + namespace + "'", content: "apps", columns: []column{
		{title: "Namespace", hidden: namespace != ""},
		{title: "Name"},
		{title: "Label", hidden: true},
		{title: "Namespaces", multiline: u.style.KappTables},
		{key: "last_change_successful", title: "Lcs", colored: true},
		{key: "last_change_age", title: "Lca"},
		u.chartColumn(),
	}}
	t.legend = []string{"Lcs: Last Change Successful", "Lca: Last Change Age"}
	if namespace == "" {
		t.title = "Apps in all namespaces"
	}
	return list(u, "apps", lists.Map(apps, newAppJSON), t, func(a appJSON) []string {
		if a.last.Successful == nil {
			return []string{a.Namespace, a.Name, a.Label, "", "", "", a.Chart}
		}
		return []string{a.Namespace, a.Name, a.Label, u.namespaceList(a.last.Namespaces), boolText(a.last.Successful), u.age(a.last.StartedAt), a.Chart}
	})
}

// namespaceList joins names with commas. In kapp's tables a new line starts at the name that takes a line past 40 characters.
func (u *UI) namespaceList(namespaces []string) string {
	items, letters := lists.Map(namespaces, escape.Line), 0
	for i, name := range items {
		if letters += len(name); letters > 40 && u.style.KappTables {
			if letters = 0; i > 0 {
				items[i] = "\n" + name
			}
		}
	}
	return strings.Join(items, ",")
}

// AppChanges lists the records that kapp and deployer both keep of deploys.
func (u *UI) AppChanges(changes []record.StoredChange) error {
	t := table{title: "App changes", content: "app changes", columns: []column{
		{title: "Name"},
		{title: "Started At"},
		{title: "Finished At", minor: true},
		{title: "Successful", colored: true},
		{title: "Description"},
		{title: "Namespaces", hidden: true},
	}}
	items := lists.Map(changes, func(c record.StoredChange) *appChangeJSON {
		return newAppChangeJSON(c.ConfigMap.GetName(), app.Change(c.Change))
	})
	return list(u, "appChanges", items, t, func(c *appChangeJSON) []string {
		return []string{c.Name, c.StartedAt, c.FinishedAt, boolText(c.Successful), c.Description, strings.Join(c.Namespaces, ",")}
	})
}

func boolText(b *bool) string {
	if b == nil {
		return ""
	}
	return strconv.FormatBool(*b)
}

// ShowsCharts reports whether a list of apps may show their charts, which cost a request.
func (u *UI) ShowsCharts() bool {
	asked := slices.ContainsFunc(u.options.Columns, func(name string) bool { return strings.EqualFold(name, "chart") })
	return asked || u.forPeople() || u.options.Machine
}

// chartColumn is for people, and only if an app has a chart. Scripts get it by asking.
func (u *UI) chartColumn() column {
	return column{title: "Chart", hidden: !u.forPeople(), sparse: true}
}

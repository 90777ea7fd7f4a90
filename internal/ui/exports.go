package ui

import (
	"fmt"
	"strconv"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
)

type exportJSON struct {
	Context   string `json:"context"`
	Namespace string `json:"namespace"`
	App       string `json:"app"`
	Release   string `json:"release"`
	Chart     string `json:"chart"`
	Revision  int    `json:"revision"`
	// Revisions counts those that Helm gets, and Objects those that lose the app's labels.
	Revisions int      `json:"revisions"`
	Objects   int      `json:"objects"`
	Remarks   []string `json:"remarks,omitempty"`
}

// Exports shows the plans that hand apps to Helm.
func (u *UI) Exports(exports []appset.Export) error {
	items := lists.Map(exports, func(x appset.Export) exportJSON {
		return exportJSON{
			Context: x.Context, Namespace: x.App.Namespace, App: x.App.Name, Release: x.Release, Chart: x.Chart, Revision: x.Revision,
			Revisions: x.Revisions, Objects: len(x.Objects), Remarks: x.Remarks,
		}
	})
	t := table{title: "Apps to hand to Helm", content: "apps", columns: []column{
		{key: "context", title: "Context"}, {key: "namespace", title: "Namespace"}, {key: "app", title: "App"}, {key: "release", title: "Release"},
		{key: "chart", title: "Chart"}, {key: "revision", title: "Revision"}, {key: "revisions", title: "History"}, {key: "objects", title: "Objects"},
	}}
	err := list(u, "apps", items, t, func(x exportJSON) []string {
		return []string{x.Context, x.Namespace, x.App, x.Release, x.Chart, strconv.Itoa(x.Revision), strconv.Itoa(x.Revisions), strconv.Itoa(x.Objects)}
	})
	if u.options.Machine || len(items) == 0 {
		return err
	}
	for _, item := range items {
		for _, remark := range item.Remarks {
			u.lines(u.results, flowing, span{yellow, fmt.Sprintf("%s/%s: %s", item.Namespace, item.App, remark)})
		}
	}
	u.Line("Helm gets the objects and the history, and the app is forgotten. No pod restarts, no Secret changes and no hook runs.")
	return err
}

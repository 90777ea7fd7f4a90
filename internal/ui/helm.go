package ui

import (
	"fmt"
	"strconv"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/source"
)

// Import is the plan that makes a Helm release an app.
type Import struct {
	Release *source.HelmRelease
	App     *app.App
	Plan    *app.Plan
}

type importJSON struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Chart     string `json:"chart"`
	Revision  int    `json:"revision"`
	Status    string `json:"status"`
	// Revisions counts those that Helm has kept, and Objects those that get the app's labels.
	Revisions int      `json:"revisions"`
	Objects   int      `json:"objects"`
	Remarks   []string `json:"remarks,omitempty"`
}

// Imports shows the plans of several releases as one.
func (u *UI) Imports(imports []Import, target string, removeRecords bool) error {
	items := lists.Map(imports, func(i Import) importJSON {
		newest := i.Release.Newest()
		return importJSON{
			Namespace: i.Release.Namespace, Name: i.Release.Name, Chart: newest.Chart, Revision: newest.Number, Status: newest.Status,
			Revisions: len(i.Release.Revisions), Objects: len(i.Plan.Steps), Remarks: i.Plan.Remarks,
		}
	})
	t := table{title: "Helm releases to import in " + target, content: "releases", columns: handoverColumns("Namespace", "Name", "Chart", "Revision", "Status")}
	err := list(u, "releases", items, t, func(i importJSON) []string {
		return []string{i.Namespace, i.Name, i.Chart, strconv.Itoa(i.Revision), i.Status, strconv.Itoa(i.Revisions), strconv.Itoa(i.Objects)}
	})
	if u.options.Machine || len(items) == 0 {
		return err
	}
	for _, item := range items {
		for _, remark := range item.Remarks {
			u.lines(u.results, flowing, span{yellow, fmt.Sprintf("%s/%s: %s", item.Namespace, item.Name, remark)})
		}
	}
	records := "set aside; export --to-helm is the way back."
	if removeRecords {
		records = "then deleted."
	}
	u.Line("The objects get their app's labels. No pod restarts, no Secret changes and no hook runs. Helm's records are " + records)
	return err
}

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
	t := table{title: "Apps to hand to Helm", content: "apps", columns: handoverColumns("Context", "Namespace", "App", "Release", "Chart", "Revision")}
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

func handoverColumns(first ...string) []column {
	return append(titled(first...), column{key: "revisions", title: "History"}, column{title: "Objects"})
}

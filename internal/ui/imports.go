package ui

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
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
	t := table{title: "Helm releases to import in " + target, content: "releases", columns: []column{
		{key: "namespace", title: "Namespace"}, {key: "name", title: "Name"}, {key: "chart", title: "Chart"}, {key: "revision", title: "Revision"},
		{key: "status", title: "Status"}, {key: "revisions", title: "History"}, {key: "objects", title: "Objects"},
	}}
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
	effect := "The objects get their app's labels. No pod restarts, no Secret changes and no hook runs."
	if removeRecords {
		effect += " Helm's records are then deleted."
	} else {
		effect += " Helm's records are set aside; export --to-helm is the way back."
	}
	u.Line(effect)
	return err
}

// Values prints a chart's values as YAML, or under -o json as JSON.
func (u *UI) Values(values map[string]any) error {
	if values == nil {
		values = map[string]any{}
	}
	if u.options.Machine {
		return u.document(values)
	}
	text, err := yamlText(values)
	u.Block(cmp.Or(text, "{}\n"))
	return err
}

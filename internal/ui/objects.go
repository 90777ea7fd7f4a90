package ui

import (
	"cmp"
	"strings"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// Row is an object in a listing. Depth is its place in a tree.
type Row struct {
	app.Member
	Depth int
}

type objectJSON struct {
	identity
	Deployed bool   `json:"deployed"`
	State    string `json:"state,omitempty"`
	Message  string `json:"message,omitempty"`
	Created  string `json:"created,omitempty"`
	Depth    int    `json:"depth,omitempty"`

	object *resources.Object
}

func newObjectJSON(row Row) objectJSON {
	return objectJSON{
		identity: identify(row.Object), Deployed: row.Deployed, State: row.State.Status, Message: clean(row.State.Message),
		Created: timestamp(row.GetCreationTimestamp().Time), Depth: row.Depth, object: row.Object,
	}
}

// Objects lists objects with their owner and state.
func (u *UI) Objects(title string, rows []Row) error {
	t := table{title: title, content: "resources", columns: append(identityColumns(),
		column{title: "Owner", minor: true},
		column{key: "reconcile_state", title: "Rs", colored: true},
		column{key: "reconcile_info", title: "Ri", multiline: true},
		column{title: "Age", minor: true},
	)}
	t.legend = []string{"Rs: Reconcile state", "Ri: Reconcile information"}
	return list(u, "objects", lists.Map(rows, newObjectJSON), t, func(o objectJSON) []string {
		if o.Depth > 0 {
			o.Name = " L" + strings.Repeat("..", o.Depth-1) + " " + o.Name
		}
		return append(o.cells(), u.owner(o), o.State, wrap(o.Message, messageWidth), u.age(o.object.GetCreationTimestamp().Time))
	})
}

func (u *UI) owner(o objectJSON) string {
	switch {
	case o.Deployed && u.envelope != nil:
		return "kapp" // The envelope is kapp's format under any name.
	case o.Deployed:
		return u.style.Name
	case o.Created == "":
		return "" // It comes from a file.
	}
	return "cluster"
}

// Status lists the deployed objects of a status plan.
func (u *UI) Status(plan *app.Plan, ready bool, findings []inspect.Finding) error {
	if !u.options.Machine {
		title := "Status of app '" + plan.App.Name + "'"
		if plan.Chart != "" && u.forPeople() {
			title += ", chart " + plan.Chart
		}
		return u.Objects(title, statusRows(plan))
	}
	return u.document(newAppStatusJSON(plan, ready, findings))
}

func statusRows(plan *app.Plan) []Row {
	return lists.Map(plan.Steps, func(step *clusterapply.Step) Row {
		return Row{Member: app.Member{Object: cmp.Or(step.Live, step.Desired), Deployed: true, State: step.State}}
	})
}

type appStatusJSON struct {
	App       string        `json:"app"`
	Namespace string        `json:"namespace"`
	Chart     string        `json:"chart,omitempty"`
	Ready     bool          `json:"ready"`
	Objects   []objectJSON  `json:"objects"`
	Findings  []findingJSON `json:"findings,omitempty"`
}

func newAppStatusJSON(plan *app.Plan, ready bool, findings []inspect.Finding) appStatusJSON {
	return appStatusJSON{plan.App.Name, stateNamespace(plan), clean(plan.Chart), ready, lists.Map(statusRows(plan), newObjectJSON), lists.Map(findings, newFindingJSON)}
}

// Statuses prints the status field of each object.
func (u *UI) Statuses(title string, objects []*resources.Object) error {
	type statusJSON struct {
		identity
		Status map[string]any `json:"status"`
		text   string
	}
	items := make([]statusJSON, len(objects))
	for i, o := range objects {
		items[i] = statusJSON{identity: identify(o), Status: manifest.Map(o.Object, "status")}
		var err error
		if items[i].text, err = yamlText(items[i].Status); err != nil {
			return err
		}
	}
	t := table{title: title, content: "resources", transpose: true, columns: append(identityColumns(), column{title: "Status", multiline: true})}
	return list(u, "objects", items, t, func(s statusJSON) []string { return append(s.cells(), strings.TrimSpace(s.text)) })
}

// Owners lists who manages which field of each object.
func (u *UI) Owners(title string, objects []*resources.Object) error {
	type fieldJSON struct {
		identity
		Field    string   `json:"field"`
		Managers []string `json:"managers"`
	}
	var items []fieldJSON
	for _, o := range objects {
		owners, err := inspect.Owners(o)
		if err != nil {
			return err
		}
		for _, owner := range owners {
			items = append(items, fieldJSON{identify(o), owner.Field, owner.Managers})
		}
	}
	t := table{title: title, content: "fields", columns: append(identityColumns(),
		column{title: "Managers"}, column{title: "Field"})}
	return list(u, "fields", items, t, func(f fieldJSON) []string { return append(f.cells(), strings.Join(f.Managers, ", "), f.Field) })
}

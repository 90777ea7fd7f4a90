package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

// AppStatus is the status of one app on one cluster.
type AppStatus struct {
	*appset.AppPlan
	// Unready is the number of objects that are not ready.
	Unready  int
	Findings []inspect.Finding
}

// Ready reports whether the app exists and all its objects are ready.
func (s AppStatus) Ready() bool { return !s.Missing() && s.Unready == 0 }

func placeColumns() []column {
	return []column{{title: "Context"}, {title: "Wave", minor: true}, {title: "Namespace"}, {title: "Name"}}
}

func placeCells(a *appset.AppPlan) []string {
	return []string{a.Context, strconv.Itoa(a.Wave), stateNamespace(a.Plan), a.App.Name}
}

// ProjectStatus prints a row for each app, and under -o json each app's objects too.
func (u *UI) ProjectStatus(plan *appset.Plan, statuses []AppStatus) error {
	if u.options.Machine {
		type placedStatusJSON struct {
			Context string `json:"context"`
			Missing bool   `json:"missing,omitempty"`
			appStatusJSON
		}
		return u.document(struct {
			Project     string             `json:"project"`
			Environment string             `json:"environment"`
			Instance    string             `json:"instance,omitempty"`
			Ready       bool               `json:"ready"`
			Apps        []placedStatusJSON `json:"apps"`
		}{plan.Project, plan.Environment, plan.Instance, !slices.Contains(lists.Map(statuses, AppStatus.Ready), false), lists.Map(statuses, func(s AppStatus) placedStatusJSON {
			return placedStatusJSON{s.Context, s.Missing(), newAppStatusJSON(s.Plan, s.Ready(), s.Findings)}
		})})
	}
	t := table{title: projectHeading(plan), content: "apps", columns: append(placeColumns(),
		column{title: "Ready", colored: true}, column{title: "Objects"},
		u.chartColumn())}
	for _, s := range statuses {
		objects := fmt.Sprintf("%d of %d ready", len(s.Steps)-s.Unready, len(s.Steps))
		if s.Missing() {
			objects = "not deployed"
		}
		t.rows = append(t.rows, append(placeCells(s.AppPlan), strconv.FormatBool(s.Ready()), objects, s.Chart))
	}
	return u.table(t)
}

// ListedApp is an app of a project on one cluster. Info is zero if it does not exist there.
type ListedApp struct {
	*appset.AppPlan
	Info app.Info
}

// ProjectApps lists the apps of an environment.
func (u *UI) ProjectApps(p *appset.Set, apps []ListedApp) error {
	type listedJSON struct {
		Context string `json:"context"`
		Wave    int    `json:"wave"`
		State   string `json:"state"`
		appJSON
		place []string
	}
	items := lists.Map(apps, func(a ListedApp) listedJSON {
		item := listedJSON{a.Context, a.Wave, "missing", appJSON{Name: a.App.Name, Namespace: a.App.StateNamespace}, placeCells(a.AppPlan)}
		if a.Info.Name != "" {
			item.State, item.appJSON = "deployed", newAppJSON(a.Info)
		}
		if a.Left {
			item.State = "left"
		}
		return item
	})
	t := table{title: projectHeading(&appset.Plan{Project: p.Name, Environment: p.Environment, Instance: p.Instance}), content: "apps", columns: append(placeColumns(),
		column{title: "State"}, column{title: "Mode", minor: true},
		column{key: "last_change_successful", title: "Lcs", colored: true}, column{key: "last_change_age", title: "Lca"},
		u.chartColumn())}
	return list(u, "apps", items, t, func(a listedJSON) []string {
		return append(a.place, a.State, a.Mode, boolText(a.last.Successful), u.age(a.last.StartedAt), a.Chart)
	})
}

// Instances lists the instances of an environment, a row for each on each cluster.
func (u *UI) Instances(environment string, instances []appset.Instance) error {
	type instanceJSON struct {
		Instance string   `json:"instance"`
		Context  string   `json:"context"`
		Apps     []string `json:"apps"`
	}
	items := lists.Map(instances, func(i appset.Instance) instanceJSON {
		return instanceJSON{i.Name, i.Context, lists.Map(i.Apps, func(ref app.Ref) string { return ref.StateNamespace + "/" + ref.Name })}
	})
	t := table{title: "Instances of the environment " + environment, content: "instances", columns: titled("Instance", "Context", "Apps")}
	return list(u, "instances", items, t, func(i instanceJSON) []string { return []string{i.Instance, i.Context, strings.Join(i.Apps, ", ")} })
}

package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

// Info is what an app's record says of it.
type Info struct {
	// StateNamespace holds the record, and Selector finds the app's objects.
	Name, StateNamespace, Selector string
	// Mode is empty for an app that only kapp has deployed.
	Mode    diff.Mode
	Created time.Time
	// LastChange is zero until a deploy has begun.
	LastChange     Change
	LastChangeName string
	// Chart is the name and version of the last deploy's chart, once ReadCharts has been called.
	Chart string

	// stateless means that the newest revision is of an earlier deploy.
	stateless bool
}

// Change is one deploy or delete of an app.
type Change struct {
	StartedAt, FinishedAt time.Time
	// Successful is nil while the change runs.
	Successful  *bool
	Description string
	Namespaces  []string
}

// List returns the apps of a namespace, or of all if it is empty, by namespace and name. selector, which may
// be empty, is for the labels of their records. warn, which may be nil, hears of each damaged record that is left out.
func List(ctx context.Context, conn *connection.Connection, namespace, selector string, warn func(string)) ([]Info, error) {
	records, err := record.List(ctx, (*cluster.Client)(conn), namespace, selector, once(warn).err)
	apps := lists.Map(records, infoOf)
	slices.SortFunc(apps, func(a, b Info) int {
		return cmp.Or(cmp.Compare(a.StateNamespace, b.StateNamespace), cmp.Compare(a.Name, b.Name))
	})
	return apps, err
}

// Info reads the app's record. The error is [ErrNotFound] if there is none.
func (a *App) Info(ctx context.Context) (Info, error) {
	found, err := record.Find(ctx, a.client, a.ref.StateNamespace, a.ref.Name)
	if err != nil || found.Record == nil {
		return Info{}, cmp.Or(err, a.notFound())
	}
	return infoOf(found.Record), nil
}

func infoOf(r *record.Record) Info {
	return Info{
		Name: r.Name(), StateNamespace: r.Namespace(), Selector: r.Selector(), Mode: diff.Mode(r.Mode), Created: r.ConfigMap.GetCreationTimestamp().Time,
		LastChange: Change(r.Spec.LastChange), LastChangeName: r.Spec.LastChangeName, stateless: r.Stateless,
	}
}

// ReadCharts sets the Chart of some apps of one cluster. It leaves it empty where the user may not list Secrets.
func ReadCharts(ctx context.Context, conn *connection.Connection, apps []*Info) error {
	groups := lists.GroupBy(apps, func(a *Info) string { return a.StateNamespace })
	return cluster.First(cluster.Each(groups, func(_ int, group []*Info) error {
		charts, err := history.Charts(ctx, conn, group[0].StateNamespace, lists.Map(group, func(a *Info) string { return a.Name }))
		for i, chart := range charts {
			if !group[i].stateless {
				group[i].Chart = chart
			}
		}
		if cluster.IsDenied(err) {
			return nil
		}
		return err
	}))
}

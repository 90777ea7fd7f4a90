package app

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
)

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

// deployedChart returns the chart of the newest revision, if that can be read.
func deployedChart(ctx context.Context, sc *scope) string {
	revisions, _ := sc.state.Revisions(ctx)
	if len(revisions) == 0 || sc.state.Record.Stateless {
		return ""
	}
	return revisions[len(revisions)-1].Chart
}

package app

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
)

// visibleApps is record.VisibleApps, which the plans of a batch share.
func (a *App) visibleApps(ctx context.Context) (record.Apps, error) {
	type appsIn string
	read := func() (record.Apps, error) { return record.VisibleApps(ctx, a.client, a.ref.StateNamespace) }
	// The namespace matters only to a user who may not list them all.
	if apps, err := cluster.Once(a.client, appsIn(""), read); err != nil || apps.Complete {
		return apps, err
	}
	return cluster.Once(a.client, appsIn(a.ref.StateNamespace), read)
}

// shareRechecks lets the deletes that follow every deploy share their reads once more, when their turn has come.
func shareRechecks(ctx context.Context, plans []*Plan) {
	deploys := func(plans []*Plan) (count int) {
		for _, p := range plans {
			if p.deployment != nil {
				count++
			}
		}
		return count
	}
	var batch *cluster.Batch
	all := deploys(plans)
	for _, p := range plans {
		if p.scope != nil && p.purpose == toDelete && deploys(p.request.After) == all {
			if batch == nil {
				batch = p.app.client.NewBatch(ctx)
			}
			p.recheckReads = batch
		}
	}
}

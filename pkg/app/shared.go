package app

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/origin"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// ShareReads returns a context for one plan of each of many apps, to be made right away. Those
// plans read their state, and each kind of their objects, with one list for all of them, and ask git once.
// Do not give it to Apply.
//
// It reports no error: whatever cannot be read for all, each plan reads for itself.
func ShareReads(ctx context.Context, conn *connection.Connection, apps []Ref) context.Context {
	if len(apps) < 2 {
		return ctx
	}
	client := (*cluster.Client)(conn)
	appNames, namespaces := sets.New[string](), sets.New[string]()
	var refs []Ref
	for _, ref := range apps {
		if ref, err := ref.checked(); err == nil {
			refs = append(refs, ref)
			appNames.Insert(ref.Name)
			namespaces.Insert(ref.StateNamespace)
		}
	}
	var namespace string
	if len(namespaces) == 1 {
		namespace, _ = namespaces.PopAny()
	}

	batch := client.NewBatch(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		secrets, _ := history.CurrentSecrets(ctx, conn, namespace, sets.List(appNames))
		for _, secret := range secrets {
			batch.Hold(cluster.RefTo(secret), secret)
		}
	})
	if list, err := client.List(ctx, cluster.Query{Kind: cluster.ConfigMaps, Namespace: namespace, Labels: names.IsAppLabel}); err == nil {
		batch.Group(names.AppLabel, holdRecords(batch, list.Items, refs))
	}
	reading.Wait()
	return origin.Share(batch.Serve(ctx))
}

// visibleApps is record.VisibleApps, which the plans of a batch share.
func (a *App) visibleApps(ctx context.Context) (record.Apps, error) {
	type appsIn string
	read := func() (record.Apps, error) { return record.VisibleApps(ctx, a.client, a.ref.StateNamespace) }
	// The namespace matters only to a user who may not list them all.
	if apps, err := cluster.Once(ctx, a.client, appsIn(""), read); err != nil || apps.Complete {
		return apps, err
	}
	return cluster.Once(ctx, a.client, appsIn(a.ref.StateNamespace), read)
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

// holdRecords answers the reads of record.Find for the apps that exist, and returns the values of their labels.
func holdRecords(batch *cluster.Batch, configMaps []*resources.Object, apps []Ref) (values []string) {
	records := map[cluster.Ref]*resources.Object{}
	for _, o := range configMaps {
		records[cluster.RefTo(o)] = o
	}
	for _, ref := range apps {
		plain := cluster.Ref{Kind: cluster.ConfigMaps, Namespace: ref.StateNamespace, Name: ref.Name}
		suffixed := cluster.Ref{Kind: cluster.ConfigMaps, Namespace: ref.StateNamespace, Name: ref.Name + record.Suffix}
		found := records[suffixed]
		if found == nil {
			found = records[plain]
		}
		if found == nil {
			continue
		}
		if r, err := record.Decode(found); err == nil && r.Spec.LabelKey == names.AppLabel {
			values = append(values, r.Spec.LabelValue)
		}
		// Under the suffixed name only a record counts. An ordinary ConfigMap with the plain one matters too, and the list has none of those.
		batch.Hold(suffixed, records[suffixed])
		if records[plain] != nil {
			batch.Hold(plain, records[plain])
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

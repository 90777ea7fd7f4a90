package appset

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// ShareReads returns a connection for one plan of each of many apps, to be made right away. Those
// plans read their state, and each kind of their objects, with one list for all of them, and ask git once.
// Their applies read afresh. A [Set] does this by itself.
//
// It reports no error: whatever cannot be read for all, each plan reads for itself.
func ShareReads(ctx context.Context, conn *connection.Connection, apps []app.Ref) *connection.Connection {
	if len(apps) < 2 {
		return conn
	}
	client := (*cluster.Client)(conn)
	appNames, namespaces := sets.New[string](), sets.New[string]()
	for _, ref := range apps {
		appNames.Insert(ref.Name)
		namespaces.Insert(stateNamespace(ref))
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
		values, ofNewApps := holdRecords(batch, list.Items, apps)
		batch.Group(names.AppLabel, values)
		batch.HoldNamespaces(ctx, ofNewApps)
	}
	reading.Wait()
	return (*connection.Connection)(client.WithBatch(batch))
}

// holdRecords answers the reads of record.Find for the apps that exist, and returns the values of their labels.
// It also returns the namespaces that only the other apps have.
func holdRecords(batch *cluster.Batch, configMaps []*resources.Object, apps []app.Ref) (values, ofNewApps []string) {
	ofNew, ofOld := sets.New[string](), sets.New("")
	records := map[cluster.Ref]*resources.Object{}
	for _, o := range configMaps {
		records[cluster.RefTo(o)] = o
	}
	for _, ref := range apps {
		plain := cluster.Ref{Kind: cluster.ConfigMaps, Namespace: stateNamespace(ref), Name: ref.Name}
		suffixed := cluster.Ref{Kind: cluster.ConfigMaps, Namespace: stateNamespace(ref), Name: ref.Name + record.Suffix}
		found := cmp.Or(records[suffixed], records[plain])
		if found == nil {
			ofNew.Insert(ref.Namespace, stateNamespace(ref))
			continue
		}
		ofOld.Insert(ref.Namespace, stateNamespace(ref))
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
	return slices.Compact(values), sets.List(ofNew.Difference(ofOld))
}

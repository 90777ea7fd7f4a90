package history

import (
	"context"
	"fmt"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/connection"
)

// Charts returns the Chart of each app's newest revision, with one request for all the apps of a namespace.
func Charts(ctx context.Context, conn *connection.Connection, namespace string, apps []string) ([]string, error) {
	list, err := (*cluster.Client)(conn).List(ctx, cluster.Query{
		Kind: cluster.Secrets, Namespace: namespace, Labels: appLabel + "," + revisionLabel, Fields: "type=" + secretType, MetadataOnly: true,
	})
	if err != nil {
		return nil, fmt.Errorf("listing the revisions in %s: %w", namespace, err)
	}
	newest := map[string]Revision{}
	for _, secret := range list.Items {
		// Only a revision's first part has its result and chart.
		if r, key := describe(secret), manifest.Label(secret, appLabel); r.Result != "" && r.Number > newest[key].Number {
			newest[key] = r
		}
	}
	return lists.Map(apps, func(app string) string { return newest[NewStore(conn, namespace, app).key].Chart }), nil
}

package history

import (
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
)

// appsPerList keeps a request line under the 8 KB that proxies allow by default, even with the longest names.
const appsPerList = 100

// CurrentSecrets lists the Secrets of the named apps' stores, but for their revisions: what a
// plan reads before anything else. An empty namespace stands for all.
func CurrentSecrets(ctx context.Context, conn *connection.Connection, namespace string, apps []string) ([]*resources.Object, error) {
	keys := make([]string, len(apps))
	for i, app := range apps {
		keys[i] = NewStore(conn, namespace, app).key
	}
	chunks := slices.Collect(slices.Chunk(keys, appsPerList))
	found := make([][]*resources.Object, len(chunks))
	err := cluster.Each(chunks, func(i int, keys []string) error {
		list, err := (*cluster.Client)(conn).List(ctx, cluster.Query{
			Kind: cluster.Secrets, Namespace: namespace, Fields: "type=" + secretType,
			Labels: appLabel + " in (" + strings.Join(keys, ",") + "),!" + revisionLabel,
		})
		found[i] = list.Items
		return err
	})
	return slices.Concat(found...), cluster.First(err)
}

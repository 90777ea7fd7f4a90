package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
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
	return listByKeys(ctx, (*cluster.Client)(conn), keys, cluster.Query{Namespace: namespace, Labels: "!" + revisionLabel})
}

// ListAll is [Store.List] for many stores of one cluster, with few requests.
func ListAll(ctx context.Context, stores []*Store) ([][]Revision, error) {
	list := func(stores []*Store, namespace string) ([]*resources.Object, error) {
		keys := lists.Map(stores, func(s *Store) string { return s.key })
		return listByKeys(ctx, stores[0].client, keys, cluster.Query{Namespace: namespace, Labels: revisionLabel, MetadataOnly: true})
	}
	if len(stores) == 0 {
		return nil, nil
	}
	secrets, err := list(stores, "")
	if cluster.IsDenied(err) {
		groups := lists.GroupBy(stores, func(s *Store) string { return s.namespace })
		found := make([][]*resources.Object, len(groups))
		err = cluster.First(cluster.Each(groups, func(i int, group []*Store) (err error) {
			found[i], err = list(group, group[0].namespace)
			return err
		}))
		secrets = slices.Concat(found...)
	}
	if err != nil {
		return nil, fmt.Errorf("listing the apps' revisions: %w", err)
	}
	byStore := map[[2]string][]*resources.Object{}
	for _, secret := range secrets {
		key := [2]string{secret.GetNamespace(), manifest.Label(secret, appLabel)}
		byStore[key] = append(byStore[key], secret)
	}
	return lists.Map(stores, func(s *Store) []Revision {
		parts, _ := s.sortOut(byStore[[2]string{s.namespace, s.key}])
		return describeAll(parts)
	}), nil
}

// listByKeys narrows a query to the Secrets of some stores.
func listByKeys(ctx context.Context, client *cluster.Client, keys []string, query cluster.Query) ([]*resources.Object, error) {
	chunks := slices.Collect(slices.Chunk(sets.List(sets.New(keys...)), appsPerList))
	found := make([][]*resources.Object, len(chunks))
	err := cluster.Each(chunks, func(i int, keys []string) error {
		own := query
		own.Kind, own.Fields, own.Labels = cluster.Secrets, "type="+secretType, appLabel+" in ("+strings.Join(keys, ",")+"),"+query.Labels
		list, err := client.List(ctx, own)
		found[i] = list.Items
		return err
	})
	return slices.Concat(found...), cluster.First(err)
}

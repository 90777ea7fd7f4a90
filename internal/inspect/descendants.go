package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Descendants finds what controllers made for these objects, by ownerReferences
// and at any depth, with one LIST per namespace and possible kind of child.
// The roots are not part of the answer, and forbidden kinds are skipped.
// ConfigMaps, Secrets and ControllerRevisions come with their metadata only.
func Descendants(ctx context.Context, c *cluster.Client, roots []*resources.Object) ([]*resources.Object, error) {
	listed, children := sets.New[cluster.Query](), map[types.UID][]*resources.Object{}
	seen := sets.New(lists.Map(roots, (*resources.Object).GetUID)...)
	var found []*resources.Object
	for parents := roots; len(parents) > 0; {
		objects, err := listAll(ctx, c, childQueries(parents, listed)...)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			for _, owner := range o.GetOwnerReferences() {
				children[owner.UID] = append(children[owner.UID], o)
			}
		}
		known := len(found)
		for _, parent := range parents {
			for _, child := range children[parent.GetUID()] {
				if !seen.Has(child.GetUID()) {
					seen.Insert(child.GetUID())
					found = append(found, child)
				}
			}
		}
		parents = found[known:]
	}
	return found, nil
}

// childQueries returns the queries for every object that could be a child of these parents, but for those that are
// listed already, and adds them to listed. A cluster-scoped parent may have children in any namespace.
func childQueries(parents []*resources.Object, listed sets.Set[cluster.Query]) (queries []cluster.Query) {
	for _, parent := range parents {
		for _, kind := range childKinds(parent) {
			query := queryFor(kind, parent.GetNamespace())
			query.MetadataOnly = kind == manifest.Secret || kind == manifest.ConfigMap || kind == controllerRevision
			if !listed.Has(query) {
				listed.Insert(query)
				queries = append(queries, query)
			}
		}
	}
	return queries
}

// queryFor selects a built-in kind at v1, the version of every kind that it is called with.
func queryFor(kind schema.GroupKind, namespace string) cluster.Query {
	return cluster.Query{Kind: kind.WithVersion("v1"), Namespace: namespace}
}

// listAll returns what the queries find, even where some of them fail. A kind
// that is forbidden or not served counts as empty.
func listAll(ctx context.Context, c *cluster.Client, queries ...cluster.Query) ([]*resources.Object, error) {
	answers := make([][]*resources.Object, len(queries))
	err := cluster.Each(queries, func(i int, query cluster.Query) error {
		list, err := c.List(ctx, query)
		if err != nil && !cluster.IsDenied(err) && !errors.Is(err, cluster.ErrUnknownKind) {
			return fmt.Errorf("listing kind %s: %w", query.Kind.Kind, err)
		}
		answers[i] = list.Items
		return nil
	})
	return slices.Concat(answers...), cluster.First(err)
}

package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Descendants finds what controllers made for these objects, by ownerReferences
// and at any depth, with one LIST per namespace and possible kind of child.
// The roots are not part of the answer, and forbidden kinds are skipped.
// ConfigMaps, Secrets and ControllerRevisions come with their metadata only.
func Descendants(ctx context.Context, c *cluster.Client, roots []*resources.Object) ([]*resources.Object, error) {
	search := search{listed: map[cluster.Query]bool{}, children: map[types.UID][]*resources.Object{}, seen: map[types.UID]bool{}}
	for _, root := range roots {
		search.seen[root.GetUID()] = true
	}
	var found []*resources.Object
	for parents := roots; len(parents) > 0; {
		if err := search.listFor(ctx, c, parents); err != nil {
			return nil, err
		}
		parents = search.unseenChildren(parents)
		found = append(found, parents...)
	}
	return found, nil
}

// search is what Descendants has learnt so far.
type search struct {
	listed   map[cluster.Query]bool
	children map[types.UID][]*resources.Object
	seen     map[types.UID]bool
}

// listFor reads every object that could be a child of these parents. A
// cluster-scoped parent may have children in any namespace.
func (s search) listFor(ctx context.Context, c *cluster.Client, parents []*resources.Object) error {
	var queries []cluster.Query
	for _, parent := range parents {
		for _, kind := range childKinds(parent) {
			query := queryFor(kind, parent.GetNamespace())
			query.MetadataOnly = kind == manifest.Secret || kind == manifest.ConfigMap || kind == controllerRevision
			if !s.listed[query] {
				s.listed[query] = true
				queries = append(queries, query)
			}
		}
	}
	objects, err := listAll(ctx, c, queries...)
	for _, o := range objects {
		for _, owner := range o.GetOwnerReferences() {
			s.children[owner.UID] = append(s.children[owner.UID], o)
		}
	}
	return err
}

func (s search) unseenChildren(parents []*resources.Object) []*resources.Object {
	var unseen []*resources.Object
	for _, parent := range parents {
		for _, child := range s.children[parent.GetUID()] {
			if uid := child.GetUID(); !s.seen[uid] {
				s.seen[uid] = true
				unseen = append(unseen, child)
			}
		}
	}
	return unseen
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

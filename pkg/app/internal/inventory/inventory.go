// Package inventory finds an app's objects in the cluster.
package inventory

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/resources"
)

// Finder lists objects by the app's label, each kind at most once.
type Finder struct {
	Client   *cluster.Client
	Selector string
	// Namespaces are searched one by one where a list across the cluster is
	// forbidden, or if NamespacesOnly.
	Namespaces     []string
	NamespacesOnly bool

	listings memo.Map[cluster.Kind, Listing]
}

// Listing is the app's objects of one kind.
type Listing struct {
	Kind cluster.Kind
	cluster.List
	// Err means that there may be more objects than these.
	Err error
}

// List lists the kinds concurrently. A kind that another call is listing is not listed again.
func (f *Finder) List(ctx context.Context, kinds []cluster.Kind) []Listing {
	listings := make([]Listing, len(kinds))
	_ = cluster.Each(kinds, func(i int, kind cluster.Kind) error {
		listings[i], _ = f.listings.Get(kind, func() (Listing, error) { return f.list(ctx, kind), nil })
		return nil
	})
	return listings
}

func (f *Finder) list(ctx context.Context, kind cluster.Kind) Listing {
	listing := Listing{Kind: kind}
	query := cluster.Query{Kind: kind.GroupVersionKind, Labels: f.Selector}
	if !kind.Namespaced || !f.NamespacesOnly {
		listing.List, listing.Err = f.Client.List(ctx, query)
		if !kind.Namespaced || !apierrors.IsForbidden(listing.Err) {
			return listing
		}
	}
	lists := make([]cluster.List, len(f.Namespaces))
	listing.Err = cluster.First(cluster.Each(f.Namespaces, func(i int, namespace string) (err error) {
		query := query
		query.Namespace = namespace
		lists[i], err = f.Client.List(ctx, query)
		return err
	}))
	for _, list := range lists {
		listing.Items = append(listing.Items, list.Items...)
	}
	if len(lists) == 1 {
		listing.ResourceVersion = lists[0].ResourceVersion
	}
	return listing
}

const (
	// fewNames is how many objects of a kind and namespace are cheaper to get than to list.
	fewNames = 8
	// othersPerName is how many objects of others are cheaper to list than one name is to get.
	othersPerName = 4
)

// Found is the answer for one object. Object is nil if it does not exist or could not be read.
type Found struct {
	Object *resources.Object
	Err    error
}

// Lookup finds objects by name, whatever their labels. Where there are many of
// a kind in a namespace, a list of its metadata says which are worth getting,
// unless the namespace holds far more than those.
func Lookup(ctx context.Context, client *cluster.Client, refs []cluster.Ref) []Found {
	groups := map[cluster.Query][]int{}
	for i, ref := range refs {
		place := cluster.Query{Kind: ref.Kind, Namespace: ref.Namespace}
		groups[place] = append(groups[place], i)
	}
	candidates := slices.Collect(maps.Values(groups))
	_ = cluster.Each(candidates, func(g int, group []int) error {
		if len(group) <= fewNames {
			return nil
		}
		first := refs[group[0]]
		// A user who may not list may still get.
		if existing, _ := client.Names(ctx, cluster.Query{Kind: first.Kind, Namespace: first.Namespace}, len(group)*(1+othersPerName)); existing != nil {
			candidates[g] = slices.DeleteFunc(group, func(i int) bool { return !existing.Has(refs[i].Name) })
		}
		return nil
	})
	found := make([]Found, len(refs))
	ctx, note, stop := cluster.UntilOutage(ctx)
	defer stop()
	_ = cluster.Each(slices.Concat(candidates...), func(_, i int) error {
		found[i].Object, found[i].Err = client.Get(ctx, refs[i])
		note(found[i].Err)
		return nil
	})
	return found
}

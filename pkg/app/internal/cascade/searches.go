package cascade

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/resources"
)

// search is one list request. If cause is set, it is a deleted Namespace or CRD that takes all the
// listed objects along. Otherwise a listed object goes only if its owners do.
type search struct {
	query cluster.Query
	cause *resources.Object
	// claimOwner is a deleted StatefulSet whose retention policy deletes its PersistentVolumeClaims.
	claimOwner *resources.Object
	list       cluster.List
	err        error
}

// run lists the objects that may be taken along. A search for owned ones finds those of all
// apps in a namespace, so the plans of a batch share it.
func (s *search) run(ctx context.Context, client *cluster.Client) (cluster.List, error) {
	if s.cause != nil {
		return client.List(ctx, s.query)
	}
	type owned cluster.Query
	return cluster.Once(client, owned(s.query), func() (cluster.List, error) {
		list, err := client.List(ctx, s.query)
		list.Items = slices.DeleteFunc(list.Items, func(o *resources.Object) bool { return len(o.GetOwnerReferences()) == 0 })
		return list, err
	})
}

// inconclusive reports whether a failed list may have missed data.
func (s *search) inconclusive() bool {
	kind := s.query.Kind.GroupKind()
	claims := kind == manifest.PersistentVolumeClaim
	switch {
	case s.err == nil:
		return false
	case cluster.IsDenied(s.err) && s.cause == nil:
		return claims && s.claimOwner != nil
	case cluster.IsDenied(s.err):
		return claims || !manifest.BuiltIn(kind.Group)
	case s.cause == nil && s.query.Namespace == "":
		// One app's broken extension must not block every prune of a cluster-scoped object.
		return !cluster.IsExtensionDown(kind, s.err)
	}
	return true
}

func (s *search) describeFailure() string {
	if s.cause != nil || s.claimOwner != nil && s.query.Kind.GroupKind() == manifest.PersistentVolumeClaim {
		return fmt.Sprintf("%s may hold objects of kind %s, which cannot be listed: %v", cmp.Or(s.cause, s.claimOwner), s.query.Kind.Kind, s.err)
	}
	return fmt.Sprintf("what is deleted may own objects of kind %s, which cannot be listed: %v", s.query.Kind.Kind, s.err)
}

// undiscoverable describes the kinds that other apps use where something is
// deleted, and that cannot be searched because their API group does not answer.
func (f Finder) undiscoverable(deleted []*resources.Object, apps []*record.Record) []string {
	if len(f.Kinds.Failing) == 0 {
		return nil
	}
	namespaces := sets.New[string]()
	for _, o := range deleted {
		if namespaces.Insert(o.GetNamespace()); manifest.Kind(o) == manifest.Namespace {
			namespaces.Insert(o.GetName())
		}
	}
	var lines []string
	for _, other := range apps {
		if other.Selector() == f.Record.Selector() || !namespaces.HasAny(other.KnownNamespaces()...) {
			continue
		}
		for _, used := range other.Spec.UsedGKs {
			if _, served := f.Kinds.Closest(used.WithVersion("")); !served && f.Kinds.Failing[used.Group] != nil {
				lines = append(lines, fmt.Sprintf("what is deleted may take along objects of kind %s of app '%s', which cannot be listed: %v", used, other.Name(), f.Kinds.Failing[used.Group]))
			}
		}
	}
	return lines
}

// searchesInside lists all that the deleted Namespaces and CRDs hold.
func (f Finder) searchesInside(deleted []*resources.Object) []*search {
	var searches []*search
	for _, o := range deleted {
		switch manifest.Kind(o) {
		case manifest.Namespace:
			for _, kind := range f.Kinds.Listable() {
				if kind.Namespaced {
					searches = append(searches, &search{cause: o, query: cluster.Query{Kind: kind.GroupVersionKind, Namespace: o.GetName(), MetadataOnly: true}})
				}
			}
		case manifest.CRD:
			if defined, served := f.Kinds.Closest(manifest.DefinedKind(o).WithVersion(storageVersion(o))); served {
				searches = append(searches, &search{cause: o, query: cluster.Query{Kind: defined.GroupVersionKind, MetadataOnly: true}})
			}
		}
	}
	return searches
}

// searchesForOwned lists what the garbage collector may delete: PersistentVolumeClaims, and the
// objects of other apps in the namespaces of the deleted objects.
func (f Finder) searchesForOwned(deleted []*resources.Object, apps []*record.Record) []*search {
	queries := sets.New[cluster.Query]()
	for namespace := range sets.New(lists.Map(deleted, (*resources.Object).GetNamespace)...) {
		queries.Insert(cluster.Query{Kind: manifest.PersistentVolumeClaim.WithVersion("v1"), Namespace: namespace, MetadataOnly: true})
		for _, other := range apps {
			if other.Selector() == f.Record.Selector() || namespace != "" && !slices.Contains(other.KnownNamespaces(), namespace) {
				continue
			}
			for _, used := range other.Spec.UsedGKs {
				if kind, served := f.Kinds.Closest(used.WithVersion("")); served && (kind.Namespaced || namespace == "") {
					queries.Insert(cluster.Query{Kind: kind.GroupVersionKind, Namespace: namespace, Labels: other.Spec.LabelKey, MetadataOnly: true})
				}
			}
		}
	}
	var searches []*search
	for query := range queries {
		s := &search{query: query}
		if i := slices.IndexFunc(deleted, func(o *resources.Object) bool {
			return manifest.DeletesClaims(o) && o.GetNamespace() == query.Namespace
		}); i >= 0 {
			s.claimOwner = deleted[i]
		}
		searches = append(searches, s)
	}
	return searches
}

// storageVersion returns the version of a CRD that can be listed even when its conversion webhook
// is down.
func storageVersion(crd *resources.Object) string {
	for name, version := range manifest.Versions(crd) {
		if version.Storage {
			return name
		}
	}
	return ""
}

package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// loss is something that a deletion would take along.
type loss struct {
	text      string
	protected bool
}

// search is a list that shows what deleting cause would take along. Without a
// cause, only the listed objects that a doomed one owns go.
type search struct {
	query cluster.Query
	cause *resources.Object
	// suspect is a doomed object whose own spec says that it deletes claims.
	suspect *resources.Object
	list    cluster.List
	err     error
}

// collateral finds what the cluster would delete along with the doomed objects
// and somebody would miss.
func (p *Plan) collateral(ctx context.Context, doomed []*resources.Object) ([]loss, error) {
	if len(doomed) == 0 {
		return nil, nil
	}
	apps, err := p.app.allApps(ctx)
	if err != nil {
		return nil, err
	}
	searches := slices.Concat(p.searchesInside(doomed), p.searchesForOwned(doomed, apps.records))
	_ = cluster.Each(searches, func(_ int, s *search) error {
		s.list, s.err = inventory.List(ctx, p.app.client, s.query)
		return nil
	})
	searches = append(searches, &search{list: cluster.List{Items: p.ownDependents()}})
	collector := garbageCollector{p.app.client, map[types.UID]*resources.Object{}}
	reported := sets.New[types.UID]()
	for _, o := range doomed {
		collector.causes[o.GetUID()] = o
		reported.Insert(o.GetUID())
	}
	var losses []loss
	for _, s := range searches {
		if s.inconclusive() {
			losses = append(losses, loss{text: fmt.Sprintf("%s may hold objects of kind %s, which cannot be listed: %v", cmp.Or(s.cause, s.suspect), s.query.Kind.Kind, s.err)})
		}
		for _, o := range s.list.Items {
			if reported.Has(o.GetUID()) || manifest.Terminating(o) || p.whyMissed(o, false, apps) == "" {
				continue
			}
			owner := collector.cause(ctx, o)
			if what := p.whyMissed(o, owner != nil, apps); what != "" && (s.cause != nil || owner != nil) {
				reported.Insert(o.GetUID())
				text := fmt.Sprintf("deleting %s would take along %s, %s", cmp.Or(s.cause, owner), o, what)
				losses = append(losses, loss{text, manifest.Protected(o) && manifest.Deployed(o)})
			}
		}
	}
	return losses, context.Cause(ctx)
}

// inconclusive reports whether a failed list may have missed data.
func (s *search) inconclusive() bool {
	claims := s.query.Kind.GroupKind() == manifest.PersistentVolumeClaim
	if s.cause == nil {
		return s.err != nil && claims && s.suspect != nil
	}
	return s.err != nil && (claims || !manifest.BuiltIn(s.query.Kind.Group) || !cluster.IsDenied(s.err))
}

// searchesInside lists all that the doomed Namespaces and CRDs hold.
func (p *Plan) searchesInside(doomed []*resources.Object) []*search {
	var searches []*search
	for _, o := range doomed {
		switch manifest.Kind(o) {
		case manifest.Namespace:
			for _, kind := range p.survey.kinds.Listable() {
				if kind.Namespaced {
					searches = append(searches, &search{cause: o, query: cluster.Query{Kind: kind.GroupVersionKind, Namespace: o.GetName(), MetadataOnly: true}})
				}
			}
		case manifest.CRD:
			if defined, served := p.survey.kinds.Closest(manifest.DefinedKind(o).WithVersion(storageVersion(o))); served {
				searches = append(searches, &search{cause: o, query: cluster.Query{Kind: defined.GroupVersionKind, MetadataOnly: true}})
			}
		}
	}
	return searches
}

// searchesForOwned lists what the garbage collector may take: claims, and the
// objects of the other apps that are near enough to name a doomed owner.
func (p *Plan) searchesForOwned(doomed []*resources.Object, apps []*record.Record) []*search {
	namespaces := sets.New[string]()
	for _, o := range doomed {
		namespaces.Insert(o.GetNamespace())
	}
	queries := sets.New[cluster.Query]()
	for namespace := range namespaces {
		queries.Insert(cluster.Query{Kind: manifest.PersistentVolumeClaim.WithVersion("v1"), Namespace: namespace, MetadataOnly: true})
		for _, other := range apps {
			if other.Selector() == p.state.Record.Selector() || namespace != "" && !slices.Contains(other.KnownNamespaces(), namespace) {
				continue
			}
			for _, used := range other.Spec.UsedGKs {
				if kind, served := p.survey.kinds.Closest(used.WithVersion("")); served && (kind.Namespaced || namespace == "") {
					queries.Insert(cluster.Query{Kind: kind.GroupVersionKind, Namespace: namespace, Labels: other.Spec.LabelKey, MetadataOnly: true})
				}
			}
		}
	}
	var searches []*search
	for query := range queries {
		s := &search{query: query}
		if i := slices.IndexFunc(doomed, func(o *resources.Object) bool { return deletesClaims(o) && o.GetNamespace() == query.Namespace }); i >= 0 {
			s.suspect = doomed[i]
		}
		searches = append(searches, s)
	}
	return searches
}

// ownDependents returns the app's objects that will have an owner once they are updated.
func (p *Plan) ownDependents() []*resources.Object {
	planned := maps.Clone(p.survey.live)
	for _, step := range p.steps {
		if step.Op == diff.Update && step.Strategy != diff.Skip && step.After != nil {
			updated := manifest.Shallow(step.Live)
			updated.SetOwnerReferences(step.After.GetOwnerReferences())
			planned[updated.Key()] = updated
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(planned)), func(o *resources.Object) bool { return len(o.GetOwnerReferences()) == 0 })
}

func deletesClaims(o *resources.Object) bool {
	return manifest.Kind(o) == manifest.StatefulSet && manifest.String(o.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// storageVersion is the one that can be listed even when the conversion webhook is down.
func storageVersion(crd *resources.Object) string {
	for name, version := range manifest.Versions(crd) {
		if version.Storage {
			return name
		}
	}
	return ""
}

// whyMissed says what makes an object more than debris of the app, or nothing.
func (p *Plan) whyMissed(o *resources.Object, descendant bool, apps appList) string {
	ours := p.state.selector.Matches(labels.Set(o.GetLabels()))
	switch value := manifest.Label(o, names.AppLabel); {
	case record.IsRecord(o) && o.GetUID() != p.state.Record.ConfigMap.GetUID():
		return "the record of another app"
	case ours && manifest.Deployed(o):
		return "which the app keeps"
	case value != "" && manifest.Deployed(o):
		if app := apps.withLabel(names.AppLabel, value); app != nil {
			return fmt.Sprintf("which belongs to app '%s'", app.Name())
		}
		return "which belongs to another app"
	case manifest.Deployed(o):
		return "which belongs to a labelled app, or was orphaned"
	case descendant && o.GetOwnerReferences()[0].Kind == manifest.Pod.Kind:
		return "" // an ephemeral volume
	case manifest.Kind(o) == manifest.PersistentVolumeClaim:
		return "a volume claim that is not this app's"
	case !manifest.BuiltIn(o.GroupVersionKind().Group) && !ours && !descendant:
		return "a custom resource that is not this app's"
	}
	return ""
}

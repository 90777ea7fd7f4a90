package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/names"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/record"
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
	list  cluster.List
	err   error
}

// collateral finds what the cluster would delete along with the doomed objects
// and somebody would miss.
func (p *Plan) collateral(ctx context.Context, doomed []*resources.Object) ([]loss, error) {
	searches := p.searchesFor(doomed)
	_ = cluster.Each(searches, func(_ int, s *search) error {
		s.list, s.err = p.app.client.List(ctx, s.query)
		return nil
	})
	uids := sets.New[types.UID]()
	for _, o := range doomed {
		uids.Insert(o.GetUID())
	}
	apps := sync.OnceValue(func() []*record.Record { records, _ := p.app.allApps(ctx); return records })
	var losses []loss
	for _, s := range searches {
		// A user who may delete a Namespace but not list all in it cannot be told that nothing is lost.
		if s.err != nil && s.cause != nil && (!normalize.BuiltIn(s.query.Kind.Group) || s.query.Kind.GroupKind() == manifest.Claim) {
			losses = append(losses, loss{text: fmt.Sprintf("%s may hold objects of kind %s, which cannot be listed: %v", s.cause, s.query.Kind.Kind, s.err)})
		}
		for _, o := range s.list.Items {
			owner := doomedOwner(o, doomed)
			if uids.Has(o.GetUID()) || s.cause == nil && owner == nil || manifest.Terminating(o) {
				continue
			}
			if what := p.whyMissed(o, owner != nil, apps); what != "" {
				text := fmt.Sprintf("deleting %s would take along %s, %s", cmp.Or(s.cause, owner), o, what)
				losses = append(losses, loss{text, manifest.Protected(o) && manifest.Deployed(o)})
			}
		}
	}
	return slices.Compact(losses), context.Cause(ctx)
}

func (p *Plan) searchesFor(doomed []*resources.Object) []*search {
	var searches []*search
	owning := sets.New[string]()
	for _, o := range doomed {
		switch kind := manifest.Kind(o); {
		case kind == manifest.Namespace:
			for _, kind := range p.survey.kinds.Listable() {
				if kind.Namespaced {
					searches = append(searches, &search{cause: o, query: cluster.Query{Kind: kind.GroupVersionKind, Namespace: o.GetName(), MetadataOnly: true}})
				}
			}
		case kind == manifest.CRD:
			if defined, served := p.survey.kinds.Closest(manifest.DefinedKind(o).WithVersion(storageVersion(o))); served {
				searches = append(searches, &search{cause: o, query: cluster.Query{Kind: defined.GroupVersionKind, MetadataOnly: true}})
			}
		case kind == manifest.StatefulSet || !normalize.BuiltIn(kind.Group):
			// These own claims: by a retention policy, or through an operator.
			owning.Insert(o.GetNamespace())
		}
	}
	for _, namespace := range sets.List(owning) {
		searches = append(searches, &search{query: cluster.Query{Kind: manifest.Claim.WithVersion("v1"), Namespace: namespace, MetadataOnly: true}})
	}
	return searches
}

// storageVersion is the one that can be listed even when the conversion webhook is down.
func storageVersion(crd *resources.Object) string {
	for _, version := range manifest.Maps(crd.Object, "spec", "versions") {
		if version["storage"] == true {
			return manifest.String(version, "name")
		}
	}
	return ""
}

func doomedOwner(o *resources.Object, doomed []*resources.Object) *resources.Object {
	for _, owner := range o.GetOwnerReferences() {
		if i := slices.IndexFunc(doomed, func(d *resources.Object) bool { return d.GetUID() == owner.UID }); i >= 0 {
			return doomed[i]
		}
	}
	return nil
}

// whyMissed says what makes an object more than debris of the app, or nothing.
func (p *Plan) whyMissed(o *resources.Object, child bool, apps func() []*record.Record) string {
	ours := p.state.selector.Matches(labels.Set(o.GetLabels()))
	switch value := manifest.Label(o, names.AppLabel); {
	case record.IsRecord(o) && o.GetUID() != p.state.Record.ConfigMap.GetUID():
		return "the record of another app"
	case ours && manifest.Deployed(o):
		return "which the app keeps"
	case value != "" && manifest.Deployed(o):
		if owner := withLabel(apps(), names.AppLabel, value); owner != nil {
			return fmt.Sprintf("which belongs to app '%s'", owner.Name())
		}
		return "which belongs to another app"
	case manifest.Kind(o) == manifest.Claim:
		return "a volume claim that is not this app's"
	case !normalize.BuiltIn(o.GroupVersionKind().Group) && !ours && !child:
		return "a custom resource that is not this app's"
	}
	return ""
}

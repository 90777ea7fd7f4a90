package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/resources"
)

// findStrays looks by name for the manifests that the app's label did not find,
// or found at another API version.
func (p *planner) findStrays(ctx context.Context, manifests []*resources.Object) error {
	if p.strays == nil {
		p.strays, p.unreadable = map[resources.Key]*resources.Object{}, map[resources.Key]error{}
	}
	var wanted []*resources.Object
	var refs []cluster.Ref
	for _, o := range manifests {
		kind, served := p.survey.kinds.Closest(o.GroupVersionKind())
		live := p.survey.live[o.Key()]
		skipped := p.request.kapp.SkipExistingCheck && live == nil && !manifest.Unowned(o) && p.survey.unlisted[kind.GroupKind()] == nil
		if served && !skipped && (live == nil || live.GroupVersionKind() != kind.GroupVersionKind) {
			wanted, refs = append(wanted, o), append(refs, cluster.Ref{Kind: kind.GroupVersionKind, Namespace: o.GetNamespace(), Name: o.GetName()})
		}
	}
	var errs []error
	for i, found := range inventory.Lookup(ctx, p.app.client, refs) {
		switch o := wanted[i]; {
		case cluster.IsDenied(found.Err):
			p.unreadable[o.Key()] = o.Errorf("%w", found.Err)
		case found.Err != nil:
			errs = append(errs, o.Errorf("%w", found.Err))
		case found.Object != nil:
			p.strays[o.Key()] = found.Object
		}
	}
	return errors.Join(errs...)
}

// liveOf returns the object that a manifest would update, or nil.
func (p *planner) liveOf(o *resources.Object) *resources.Object {
	// What a terminating Namespace still holds goes with it.
	if p.upcoming.LacksNamespace(o) || p.emptied.Has(manifest.Kind(o)) || p.isOwnRecord(o.Key()) {
		return nil
	}
	return cmp.Or(p.strays[o.Key()], p.survey.live[o.Key()])
}

// isOwnRecord reports whether the app's record stands where a manifest wants to, and will move.
func (p *planner) isOwnRecord(key resources.Key) bool {
	return p.state.Record.Stored() && key == p.state.Record.ConfigMap.Key() || p.state.Leftover != nil && key == p.state.Leftover.Key()
}

// noteAbsent tells the dry runs which namespaces, kinds and names do not exist yet.
func (p *planner) noteAbsent(manifests []*resources.Object) {
	unserved := sets.New[schema.GroupKind]()
	for _, o := range manifests {
		kind := manifest.Kind(o)
		if _, served := p.survey.kinds.Exact(o.GroupVersionKind()); !served {
			unserved.Insert(kind)
		}
		if p.isOwnRecord(o.Key()) {
			p.upcoming.Lacks(o.Key())
		}
		if kind != manifest.Namespace && kind != manifest.CRD || p.unreadable[o.Key()] != nil {
			continue
		}
		if live := p.liveOf(o); live != nil && !manifest.Terminating(live) {
			continue
		}
		if kind == manifest.CRD {
			unserved.Insert(manifest.DefinedKind(o))
		} else {
			p.upcoming.Lacks(o.Key())
		}
	}
	for kind := range unserved {
		p.upcoming.Lacks(planning.KindKey(kind))
	}
}

// checkNamespaces reports the namespaces that neither exist nor are in the
// input. The server would only say so halfway through the deploy.
func (p *planner) checkNamespaces(ctx context.Context, manifests []*resources.Object) error {
	needed, known := sets.New[string](), sets.New("")
	if p.state.Record.Stored() {
		known.Insert(p.App.StateNamespace)
	} else if p.state.store != nil {
		needed.Insert(p.App.StateNamespace)
	}
	for _, o := range manifests {
		switch {
		case manifest.Kind(o) == manifest.Namespace:
			known.Insert(o.GetName())
		case p.liveOf(o) != nil || p.upcoming.LacksNamespace(o):
			known.Insert(o.GetNamespace())
		case !manifest.Unowned(o):
			needed.Insert(o.GetNamespace())
		}
	}
	return cluster.Each(sets.List(needed.Difference(known)), func(_ int, name string) error {
		namespace, err := p.app.client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: name})
		if namespace != nil || cluster.IsDenied(err) {
			return nil
		}
		if err == nil {
			err = fmt.Errorf("namespaces %q not found: create it, or add it to the input", name)
		}
		if i := slices.IndexFunc(manifests, func(o *resources.Object) bool { return o.GetNamespace() == name }); i >= 0 {
			return manifests[i].At("metadata.namespace").Errorf("%w", err)
		}
		return fmt.Errorf("the app's state needs a namespace: %w", err)
	})
}

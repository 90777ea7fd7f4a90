package app

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// version gives the versioned manifests their names.
func (p *planner) version(ctx context.Context, manifests []*resources.Object) (kapp.Versions, error) {
	live, err := p.versionsToAdopt(ctx, manifests)
	if err != nil {
		return kapp.Versions{}, err
	}
	if len(live) == 0 {
		live = p.survey.live
	} else {
		maps.Copy(live, p.survey.live)
	}
	return kapp.Version(manifests, live, p.Partial, p.config, func(candidate, live *resources.Object) (bool, error) {
		p.labelling().Carry(candidate, live)
		change, err := p.factory.Plan(ctx, p.inputFor(candidate, live))
		if err != nil || change.Op == diff.Noop || change.OwnershipOnly {
			return false, err
		}
		// Adoption changes the labels, which is no reason to roll the object's users.
		return p.labelled(live) || change.Before == nil || slices.ContainsFunc(fields.Changed(change.Before.Object, change.After.Object), outsideLabels), nil
	})
}

func outsideLabels(path fieldpath.Path) bool {
	return !fields.Covers(fieldpath.MakePathOrDie("metadata", "labels"), path)
}

// versionsToAdopt returns, for each versioned manifest that is new to the app,
// the newest version that exists outside it. The numbering goes on from there.
func (p *planner) versionsToAdopt(ctx context.Context, manifests []*resources.Object) (map[resources.Key]*resources.Object, error) {
	if r := p.request; !r.Adopt && len(r.AdoptFrom) == 0 && !r.kapp.OverrideOwnership || r.kapp.SkipExistingCheck {
		return nil, nil
	}
	newest := map[resources.Key]*resources.Object{}
	wanted, places := p.newSeries(manifests)
	for place := range places {
		list, err := inventory.List(ctx, p.app.client, cluster.Query{Kind: place.Kind, Namespace: place.Namespace, Labels: names.AssociationLabel})
		if cluster.IsDenied(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			if base, version := manifest.BaseKey(o.Key()); wanted.Has(base) && version > versionOf(newest[base]) {
				newest[base] = o
			}
		}
	}
	found := map[resources.Key]*resources.Object{}
	for _, o := range newest {
		if p.mayContinue(o) {
			found[o.Key()] = o
		}
	}
	return found, nil
}

// mayContinue reports whether the request could adopt a version. Numbering on from any other would block its app.
func (p *planner) mayContinue(version *resources.Object) bool {
	key, value := p.foreignLabel(version)
	if value == "" || p.request.kapp.OverrideOwnership {
		return p.request.Adopt || p.request.kapp.OverrideOwnership
	}
	apps, err := p.apps()
	if owner := apps.withLabel(key, value); owner != nil {
		return p.mayTakeFrom(owner)
	}
	return err == nil && apps.complete && p.request.Adopt && p.mayHaveDeployed(version, value)
}

// newSeries returns the versioned manifests of which the app holds no version, and their kinds and namespaces.
func (p *planner) newSeries(manifests []*resources.Object) (sets.Set[resources.Key], sets.Set[cluster.Ref]) {
	held := sets.New[resources.Key]()
	for key := range p.survey.live {
		if base, version := manifest.BaseKey(key); version > 0 {
			held.Insert(base)
		}
	}
	keys, places := sets.New[resources.Key](), sets.New[cluster.Ref]()
	for _, o := range manifests {
		if kind, served := p.survey.kinds.Closest(o.GroupVersionKind()); served && manifest.HasAnnotation(o, names.Versioned) && !held.Has(o.Key()) {
			keys.Insert(o.Key())
			places.Insert(cluster.Ref{Kind: kind.GroupVersionKind, Namespace: o.GetNamespace()})
		}
	}
	return keys, places
}

func versionOf(o *resources.Object) (version int) {
	if o != nil {
		_, version = manifest.BaseKey(o.Key())
	}
	return version
}

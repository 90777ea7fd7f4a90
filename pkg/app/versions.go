package app

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/versioned"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// nameVersions gives the versioned manifests their names, and points the other manifests at them.
func nameVersions(ctx context.Context, sc *scope, manifests []*resources.Object) (versioned.Versions, error) {
	live, err := versionsToAdopt(ctx, sc, manifests)
	if err != nil {
		return versioned.Versions{}, err
	}
	if len(live) == 0 {
		live = sc.live.objects
	} else {
		maps.Copy(live, sc.live.objects)
	}
	return versioned.Name(manifests, live, sc.request.partial(), sc.config, func(candidate, live *resources.Object) (bool, error) {
		sc.labelling().KeepLiveLabels(candidate, live)
		change, err := sc.factory.Plan(ctx, factoryInput(sc, candidate, live))
		if err != nil || change.Op == diff.Noop || change.OwnershipOnly {
			return false, err
		}
		// Adoption changes the labels, which is no reason to roll the object's users.
		return ownership(sc).Owns(live) || change.Before == nil || slices.ContainsFunc(fields.Changed(change.Before.Object, change.After.Object), outsideLabels), nil
	})
}

func outsideLabels(path fieldpath.Path) bool {
	return !fields.Covers(fieldpath.MakePathOrDie("metadata", "labels"), path)
}

// versionsToAdopt returns, for each versioned manifest that is new to the app,
// the newest version that exists outside it. The numbering goes on from there.
func versionsToAdopt(ctx context.Context, sc *scope, manifests []*resources.Object) (map[resources.Key]*resources.Object, error) {
	if r := sc.request; !r.Adopt && len(r.AdoptFrom) == 0 && !r.overrideOwnership || r.skipLookup {
		return nil, nil
	}
	wanted := map[cluster.Query][]resources.Key{}
	for _, o := range manifests {
		kind, served := sc.live.kinds.Closest(o.GroupVersionKind())
		if served && manifest.HasAnnotation(o, names.Versioned) && manifest.NewestVersion(sc.live.objects, o.Key()) == 0 {
			query := cluster.Query{Kind: kind.GroupVersionKind, Namespace: o.GetNamespace(), Labels: names.AssociationLabel}
			wanted[query] = append(wanted[query], o.Key())
		}
	}
	found := map[resources.Key]*resources.Object{}
	for query, keys := range wanted {
		list, err := sc.app.client.List(ctx, query)
		if err != nil && !cluster.IsDenied(err) {
			return nil, err
		}
		listed := lists.Index(list.Items, (*resources.Object).Key)
		for _, key := range keys {
			key.Name += manifest.VersionInfix + strconv.Itoa(manifest.NewestVersion(listed, key))
			// Numbering on from a version that stays another app's would take that app's next name.
			if o := listed[key]; o != nil && ownership(sc).MayAdopt(o) {
				found[key] = o
			}
		}
	}
	return found, nil
}

// pruneUnversioned returns the steps that delete what a tool such as kubectl has made of versioned
// manifests: objects of no app that have the plain name and the annotation. The versions replace them.
func pruneUnversioned(ctx context.Context, sc *scope, manifests []*resources.Object) []*clusterapply.Step {
	r := sc.request
	if !r.pruneUnversioned || !r.Adopt || r.drift || r.prunesOnly != nil {
		return nil
	}
	versioned := slices.DeleteFunc(slices.Clone(manifests), func(o *resources.Object) bool {
		return !manifest.HasAnnotation(o, names.Versioned) || manifest.HasAnnotation(o, names.VersionedKeepOriginal) || manifest.Unowned(o)
	})
	live, _, err := findLive(ctx, sc, versioned)
	if err != nil {
		sc.app.warn.err(err)
	}
	var steps []*clusterapply.Step
	for _, o := range versioned {
		if found := live[o.Key()]; found != nil && manifest.HasAnnotation(found, names.Versioned) && neverInAnApp(sc, found) && selectsDelete(sc, found) {
			steps = append(steps, newStep(ctx, sc, deleteChange(sc, found)))
		}
	}
	return steps
}

func neverInAnApp(sc *scope, o *resources.Object) bool {
	return !manifest.Deployed(o) && !manifest.HasLabel(o, names.AppLabel) && !manifest.HasLabel(o, sc.state.Record.Spec.LabelKey)
}

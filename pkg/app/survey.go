package app

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/resources"
)

// survey is the objects that carry the app's label.
type survey struct {
	kinds  *cluster.Kinds
	finder *inventory.Finder

	live     map[resources.Key]*resources.Object
	listedAt map[schema.GroupKind]string
	// unlisted holds the kinds that the app uses but that could not be listed.
	unlisted map[schema.GroupKind]error
}

// newSurvey prepares the search, and starts on the recorded kinds in the background.
func (a *App) newSurvey(ctx context.Context, s *state, r *request) (*survey, error) {
	kinds, err := a.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	v := &survey{kinds: kinds, finder: &inventory.Finder{
		Client: a.client, Selector: s.selector.String(), NamespacesOnly: r.kapp.KnownNamespacesOnly,
		Namespaces: sets.List(sets.New(s.Record.KnownNamespaces()...).Insert(a.ref.Namespace)),
	}}
	if s.Record.Stored() {
		go v.finder.List(ctx, v.recordedKinds(s))
	}
	return v, nil
}

// recordedKinds returns each at the version that the app most likely uses.
func (v *survey) recordedKinds(s *state) []cluster.Kind {
	var recorded []cluster.Kind
	for _, gk := range s.Record.Spec.UsedGKs {
		kind, served := v.kinds.Closest(gk.WithVersion(""))
		for _, gv := range s.Record.Spec.UsedGVs {
			if used, found := v.kinds.Exact(gv.WithKind(gk.Kind)); found && gv.Group == gk.Group && !slices.Contains(s.Record.Spec.UsedGVs, kind.GroupVersion()) {
				kind = used
			}
		}
		if served {
			recorded = append(recorded, kind)
		}
	}
	return recorded
}

// run lists the app's objects: of the recorded kinds and the input's, or of all.
func (v *survey) run(ctx context.Context, s *state, input []*resources.Object, allKinds bool) error {
	v.live, v.listedAt, v.unlisted = map[resources.Key]*resources.Object{}, map[schema.GroupKind]string{}, map[schema.GroupKind]error{}
	if !s.exists {
		return nil
	}
	used := map[schema.GroupKind]cluster.Kind{}
	for _, kind := range v.recordedKinds(s) {
		used[kind.GroupKind()] = kind
	}
	namespaces := sets.New(v.finder.Namespaces...)
	for _, o := range input {
		if kind, served := v.kinds.Closest(o.GroupVersionKind()); served {
			used[kind.GroupKind()] = kind
		}
		namespaces.Insert(o.GetNamespace())
	}
	if !s.Record.Stored() {
		v.finder.Namespaces = sets.List(namespaces.Delete(""))
	}
	wanted := maps.Clone(used)
	if allKinds || s.Record.Spec.UsedGKs == nil {
		for _, kind := range v.kinds.Listable() {
			if _, found := wanted[kind.GroupKind()]; !found {
				wanted[kind.GroupKind()] = kind
			}
		}
	}
	for _, listing := range v.finder.List(ctx, slices.Collect(maps.Values(wanted))) {
		gk := listing.Kind.GroupKind()
		if _, needed := used[gk]; listing.Err != nil && (needed || s.Record.Spec.UsedGKs == nil && !cluster.IsDenied(listing.Err)) {
			v.unlisted[gk] = listing.Err
		}
		v.listedAt[gk] = listing.ResourceVersion
		for _, o := range listing.Items {
			v.live[o.Key()] = o
		}
	}
	for _, gk := range s.Record.Spec.UsedGKs {
		if _, served := used[gk]; !served && v.kinds.Failing[gk.Group] != nil {
			v.unlisted[gk] = v.kinds.Failing[gk.Group]
		}
	}
	return context.Cause(ctx)
}

// sorted returns the live objects by key.
func (v *survey) sorted() []*resources.Object {
	objects := slices.Collect(maps.Values(v.live))
	sortByKey(objects)
	return objects
}

// gaps says, a line a kind, what could not be listed.
func (v *survey) gaps() []string {
	var lines []string
	for gk, err := range v.unlisted {
		lines = append(lines, fmt.Sprintf("cannot list the app's objects of kind %s: %v", gk, err))
	}
	slices.Sort(lines)
	return lines
}

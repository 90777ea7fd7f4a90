package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// liveObjects is the objects that carry the app's label.
type liveObjects struct {
	objects map[resources.Key]*resources.Object
	// kinds is what the cluster served at the time.
	kinds *cluster.Kinds
	// listedAt holds the resourceVersion of each kind's list.
	listedAt map[schema.GroupKind]string
	// unlisted holds the kinds that the app uses but that could not be listed.
	unlisted map[schema.GroupKind]error
}

// liveSearch is the listing of an app's objects while it is under way.
type liveSearch struct {
	state  *state.State
	kinds  *cluster.Kinds
	finder *inventory.Finder
	// ignoreFailing lets the list of any kind fail.
	ignoreFailing bool
}

// startSearch begins to list the recorded kinds in the background, while the input is still being
// read.
func (a *App) startSearch(ctx context.Context, r *request, s *state.State) (*liveSearch, error) {
	kinds, err := a.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	search := &liveSearch{state: s, kinds: kinds, ignoreFailing: r.ignoreFailingAPIServices, finder: &inventory.Finder{
		Client: a.client, Selector: s.Selector.String(), NamespacesOnly: r.listKnownNamespaces,
		Namespaces: sets.List(sets.New(s.Record.KnownNamespaces()...).Insert(a.ref.Namespace)),
	}}
	if s.Record.Stored() {
		go search.finder.List(ctx, search.recordedKinds())
	}
	return search, nil
}

// recordedKinds returns the kinds in the app's record, each at the version that the app most
// likely uses.
func (search *liveSearch) recordedKinds() []cluster.Kind {
	s := search.state
	var recorded []cluster.Kind
	for _, gk := range s.Record.Spec.UsedGKs {
		kind, served := search.kinds.Closest(gk.WithVersion(""))
		for _, gv := range s.Record.Spec.UsedGVs {
			if used, found := search.kinds.Exact(gv.WithKind(gk.Kind)); found && gv.Group == gk.Group && !slices.Contains(s.Record.Spec.UsedGVs, kind.GroupVersion()) {
				kind = used
			}
		}
		if served {
			recorded = append(recorded, kind)
		}
	}
	return recorded
}

// finish lists the app's objects of the recorded kinds and the input's, or of all kinds.
func (search *liveSearch) finish(ctx context.Context, input []*resources.Object, allKinds bool) (*liveObjects, error) {
	s := search.state
	live := &liveObjects{map[resources.Key]*resources.Object{}, search.kinds, map[schema.GroupKind]string{}, map[schema.GroupKind]error{}}
	if !s.Exists {
		return live, nil
	}
	used := map[schema.GroupKind]cluster.Kind{}
	for _, kind := range search.recordedKinds() {
		used[kind.GroupKind()] = kind
	}
	namespaces := sets.New(search.finder.Namespaces...)
	for _, o := range input {
		if kind, served := search.kinds.Closest(o.GroupVersionKind()); served {
			used[kind.GroupKind()] = kind
		}
		namespaces.Insert(o.GetNamespace())
	}
	if !s.Record.Stored() {
		search.finder.Namespaces = sets.List(namespaces.Delete(""))
	}
	wanted := used
	if allKinds || s.Record.Spec.UsedGKs == nil {
		wanted = search.withAllKinds(used)
	}
	for _, listing := range search.finder.List(ctx, slices.Collect(maps.Values(wanted))) {
		gk := listing.Kind.GroupKind()
		_, needed := used[gk]
		if (needed || manifest.BuiltIn(gk.Group)) && !search.mayGoOnWithout(gk, listing.Err) {
			return nil, cmp.Or[error](context.Cause(ctx), refusal.Errorf(refusal.Unreadable,
				"cannot list the app's objects of kind %s: %w; to go on without them, pass %s", gk, listing.Err, option.IgnoreFailingAPIServices))
		}
		if listing.Err != nil && (needed || s.Record.Spec.UsedGKs == nil && !cluster.IsDenied(listing.Err)) {
			live.unlisted[gk] = listing.Err
		}
		live.listedAt[gk] = listing.ResourceVersion
		for _, o := range listing.Items {
			live.objects[o.Key()] = o
		}
	}
	for _, gk := range s.Record.Spec.UsedGKs {
		if _, served := used[gk]; !served && search.kinds.Failing[gk.Group] != nil {
			live.unlisted[gk] = search.kinds.Failing[gk.Group]
		}
	}
	return live, context.Cause(ctx)
}

// withAllKinds adds each kind that can be listed, and keeps the versions of those in use.
func (search *liveSearch) withAllKinds(used map[schema.GroupKind]cluster.Kind) map[schema.GroupKind]cluster.Kind {
	all := maps.Clone(used)
	for _, kind := range search.kinds.Listable() {
		if _, found := all[kind.GroupKind()]; !found {
			all[kind.GroupKind()] = kind
		}
	}
	return all
}

// mayGoOnWithout reports whether a plan can be made although a list has failed. The
// permission to list is optional, and an app must be able to repair its own API extensions.
func (search *liveSearch) mayGoOnWithout(kind schema.GroupKind, err error) bool {
	return err == nil || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || cluster.IsExtensionDown(kind, err) || search.ignoreFailing
}

// sorted returns the live objects by key.
func (live *liveObjects) sorted() []*resources.Object {
	objects := slices.Collect(maps.Values(live.objects))
	sortByKey(objects)
	return objects
}

// describeUnlisted says, a line a kind, what could not be listed.
func (live *liveObjects) describeUnlisted() []string {
	var lines []string
	for gk, err := range live.unlisted {
		lines = append(lines, fmt.Sprintf("cannot list the app's objects of kind %s: %v", gk, err))
	}
	slices.Sort(lines)
	return lines
}

func warnOfUnlisted(sc *scope) {
	for _, line := range sc.live.describeUnlisted() {
		sc.app.warn(line)
	}
}

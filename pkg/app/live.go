package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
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
	used := lists.Index(search.recordedKinds(), cluster.Kind.GroupKind)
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
		wanted = lists.Index(search.kinds.Listable(), cluster.Kind.GroupKind)
		maps.Copy(wanted, used) // at the versions in use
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

// mayGoOnWithout reports whether a plan can be made although a list has failed. The
// permission to list is optional, and an app must be able to repair its own API extensions.
func (search *liveSearch) mayGoOnWithout(kind schema.GroupKind, err error) bool {
	return err == nil || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) || cluster.IsExtensionDown(kind, err) || search.ignoreFailing
}

// sorted returns the live objects by key.
func (live *liveObjects) sorted() []*resources.Object {
	return sortedByKey(slices.Collect(maps.Values(live.objects)))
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

// findLive returns the object that each manifest would update, and an error for each
// that the user may not read. What the app's label did not find, or found at another
// API version, is looked up by name.
func findLive(ctx context.Context, sc *scope, manifests []*resources.Object) (live map[resources.Key]*resources.Object, unreadable map[resources.Key]error, err error) {
	live, unreadable = make(map[resources.Key]*resources.Object, len(manifests)), map[resources.Key]error{}
	var wanted []*resources.Object
	var refs []cluster.Ref
	for _, o := range manifests {
		kind, served := sc.live.kinds.Closest(o.GroupVersionKind())
		listed := sc.live.objects[o.Key()]
		live[o.Key()] = listed
		skipped := sc.request.skipLookup && listed == nil && !manifest.Unowned(o) && sc.live.unlisted[kind.GroupKind()] == nil
		if served && !skipped && (listed == nil || listed.GroupVersionKind() != kind.GroupVersionKind) {
			wanted, refs = append(wanted, o), append(refs, cluster.Ref{Kind: kind.GroupVersionKind, Namespace: o.GetNamespace(), Name: o.GetName()})
		}
	}
	for i, found := range inventory.Lookup(ctx, sc.app.client, refs) {
		switch o := wanted[i]; {
		case cluster.IsDenied(found.Err):
			unreadable[o.Key()] = o.Errorf("%w", found.Err)
		case cluster.IsExtensionDown(manifest.Kind(o), found.Err) && servedByApp(o, manifests):
			sc.app.warn(fmt.Sprintf("%s cannot be read until this deploy has repaired its API, so it shows as new", o))
		case cluster.IsTransient(found.Err):
			return nil, nil, o.Errorf("%w", found.Err)
		case found.Err != nil:
			err = errors.Join(err, o.Errorf("%w", found.Err))
		case found.Object != nil:
			live[o.Key()] = found.Object
		}
	}
	// The app's record moves out of a manifest's way, and what a terminating Namespace holds goes with it.
	maps.DeleteFunc(live, func(key resources.Key, o *resources.Object) bool {
		namespace := live[manifest.NamespaceKey(key.Namespace)]
		return o == nil || sc.state.IsRecord(key) || namespace != nil && manifest.Terminating(namespace)
	})
	return live, unreadable, err
}

// findReadable is findLive for a plan that cannot go on without any of the objects.
func findReadable(ctx context.Context, sc *scope, manifests []*resources.Object) (map[resources.Key]*resources.Object, error) {
	live, unreadable, err := findLive(ctx, sc, manifests)
	return live, errors.Join(err, errors.Join(slices.Collect(maps.Values(unreadable))...))
}

package app

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/resources"
)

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

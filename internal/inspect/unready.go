package inspect

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// whyNotReady returns the causes for each root. It looks at the newest objects
// first, since a parent's conditions mostly repeat what went wrong below.
func whyNotReady(ctx context.Context, c *cluster.Client, roots ...*resources.Object) [][]cause {
	descendants, _ := Descendants(ctx, c, roots)
	families := make([][]*resources.Object, len(roots))
	for i, own := range descendantsByRoot(roots, descendants) {
		families[i] = current(roots[i], own, c.Now())
		slices.Reverse(families[i])
	}
	claims := listClaims(ctx, c, slices.Concat(families...))
	for i, family := range families {
		families[i] = append(awaitedClaims(claims, family), family...)
	}
	events := readEvents(ctx, c, slices.Concat(families...))
	newestChild := map[types.UID]time.Time{}
	for _, o := range descendants {
		if owner, created := controllerOf(o).UID, o.GetCreationTimestamp().Time; created.After(newestChild[owner]) {
			newestChild[owner] = created
		}
	}

	causes := make([][]cause, len(roots))
	for i, root := range roots {
		causes[i] = familyCauses(root, families[i], events, newestChild)
	}
	return causes
}

func familyCauses(root *resources.Object, objects []*resources.Object, events map[types.UID]events, newestChild map[types.UID]time.Time) []cause {
	var causes []cause
	for _, o := range objects {
		// An event from before the controller's newest child, such as FailedCreate, no longer applies.
		recent := events[o.GetUID()].since(newestChild[o.GetUID()])
		causes = append(causes, causesIn(o, recent)...)
		causes = append(causes, blocksRollout(o, root)...)
	}
	if len(causes) == 0 && isCustom(manifest.Kind(root)) && len(manifest.Map(root.Object, "status")) == 0 {
		return []cause{{object: root, reason: "NoStatus", message: "no controller has reported on this object; check that its operator is running"}}
	}
	return causes
}

// descendantsByRoot takes descendants that follow their owners, and keeps that order.
func descendantsByRoot(roots, descendants []*resources.Object) [][]*resources.Object {
	byRoot, rootsOf := make([][]*resources.Object, len(roots)), map[types.UID][]int{}
	for i, root := range roots {
		rootsOf[root.GetUID()] = append(rootsOf[root.GetUID()], i)
	}
	for _, o := range descendants {
		above := sets.New[int]()
		for _, owner := range o.GetOwnerReferences() {
			above.Insert(rootsOf[owner.UID]...)
		}
		rootsOf[o.GetUID()] = above.UnsortedList()
		for i := range above {
			byRoot[i] = append(byRoot[i], o)
		}
	}
	return byRoot
}

// current returns the root and those of its descendants that bear on its readiness,
// the oldest first.
func current(root *resources.Object, descendants []*resources.Object, now time.Time) []*resources.Object {
	objects := []*resources.Object{root}
	byUID := map[types.UID]*resources.Object{root.GetUID(): root}
	for _, o := range descendants {
		// A pod that outlives its grace period holds up a rollout, whichever revision it is of.
		stuck := manifest.Terminating(o) && now.After(o.GetDeletionTimestamp().Time)
		if parent := ownerAmong(byUID, o); stuck || parent != nil && !outdated(o, parent) {
			byUID[o.GetUID()] = o
			objects = append(objects, o)
		}
	}
	slices.SortStableFunc(objects[1:], func(a, b *resources.Object) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return objects
}

// outdated reports whether a child no longer affects its parent's readiness, such as the ReplicaSet of an earlier revision.
func outdated(o, parent *resources.Object) bool {
	switch kind := manifest.Kind(o); {
	case manifest.Terminating(o):
		return true
	case kind == manifest.ReplicaSet:
		return manifest.Kind(parent) == manifest.Deployment &&
			manifest.Annotation(o, names.Revision) != manifest.Annotation(parent, names.Revision)
	case kind == manifest.Pod && manifest.Kind(parent) == manifest.Job:
		return manifest.String(parent.Object, "status", "completionTime") != ""
	case kind == manifest.Pod:
		// An evicted pod stays around after its replacement has been made.
		return manifest.Kind(parent) == manifest.ReplicaSet && phase(o) == string(corev1.PodFailed)
	}
	return false
}

// pendingClaims returns the claims that the pending pods among these objects name.
func pendingClaims(objects []*resources.Object) []resources.Key {
	var claims []resources.Key
	for _, o := range objects {
		if manifest.Kind(o) == manifest.Pod && phase(o) == string(corev1.PodPending) {
			for _, name := range manifest.MountedClaims(o) {
				claims = append(claims, manifest.KeyOf(manifest.PersistentVolumeClaim, o.GetNamespace(), name))
			}
		}
	}
	return claims
}

// listClaims lists the PersistentVolumeClaims of each namespace in which a pending pod uses one.
func listClaims(ctx context.Context, c *cluster.Client, objects []*resources.Object) map[resources.Key]*resources.Object {
	queries := sets.New[cluster.Query]()
	for _, claim := range pendingClaims(objects) {
		queries.Insert(queryFor(manifest.PersistentVolumeClaim, claim.Namespace))
	}
	claims, _ := listAll(ctx, c, queries.UnsortedList()...)
	return lists.Index(claims, (*resources.Object).Key)
}

// awaitedClaims picks the claims that these objects wait for, and that are not among them.
func awaitedClaims(claims map[resources.Key]*resources.Object, objects []*resources.Object) (awaited []*resources.Object) {
	for key := range sets.New(pendingClaims(objects)...).Difference(manifest.Keys(objects)) {
		if claim := claims[key]; claim != nil {
			awaited = append(awaited, claim)
		}
	}
	slices.SortFunc(awaited, manifest.Compare)
	return awaited
}

// causesIn returns why one object is not ready, from its status and its events.
func causesIn(o *resources.Object, events events) []cause {
	switch kind := manifest.Kind(o); {
	case manifest.Terminating(o):
		return holds(o)
	case kind == manifest.Pod:
		return podCauses(o, events)
	case kind == manifest.PersistentVolumeClaim:
		if phase(o) == string(corev1.ClaimBound) {
			return nil
		}
		return []cause{{object: o, reason: "ClaimNotBound", message: sentence("the claim has no volume", events.newest())}}
	case kind == manifest.Service:
		if manifest.String(o.Object, "spec", "type") != string(corev1.ServiceTypeLoadBalancer) ||
			len(manifest.Maps(o.Object, "status", "loadBalancer", "ingress")) > 0 {
			return nil
		}
		return []cause{{object: o, reason: "NoAddress", message: sentence("no load balancer controller has given the service an address", events.newest())}}
	case kind == manifest.ReplicaSet && controllerOf(o).Kind == manifest.Deployment.Kind:
		return nil // the Deployment repeats its conditions
	case kind == manifest.Deployment, kind == manifest.ReplicaSet:
		return conditionCauses(o) // the conditions say the same as the events, and are cleared once the problem is over
	default:
		return withEvents(conditionCauses(o), o, events)
	}
}

func phase(o *resources.Object) string { return manifest.String(o.Object, "status", "phase") }

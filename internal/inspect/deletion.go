package inspect

import (
	"context"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// whyNotGone returns why a terminating object still exists: its finalizers, and what those are waiting for.
func whyNotGone(ctx context.Context, c *cluster.Client, o *resources.Object) []cause {
	causes := holds(o)
	switch kind := manifest.Kind(o); {
	case kind == manifest.PersistentVolumeClaim:
		return append(causes, usersOf(ctx, c, o)...)
	case kind == manifest.Namespace || isCustom(kind):
		causes = append(causes, conditionCauses(o)...)
	}
	for _, dependent := range dependents(ctx, c, o) {
		if manifest.Terminating(dependent) {
			causes = append(causes, holds(dependent)...)
		}
	}
	return causes
}

// holds returns why a terminating object still exists, as far as the object itself shows.
func holds(o *resources.Object) []cause {
	if finalizers := o.GetFinalizers(); len(finalizers) > 0 {
		return []cause{{object: o, reason: "Finalizers", message: "deletion waits for the finalizers " + strings.Join(finalizers, ", ")}}
	}
	if manifest.Kind(o) == manifest.Pod {
		return []cause{{object: o, reason: "Terminating", message: "its node has not yet reported that the containers have stopped"}}
	}
	return nil
}

// dependents returns the objects that may have to go before this one can.
func dependents(ctx context.Context, c *cluster.Client, o *resources.Object) []*resources.Object {
	kind := manifest.Kind(o)
	if kind != manifest.Namespace && kind != manifest.CRD {
		descendants, _ := Descendants(ctx, c, []*resources.Object{o})
		return descendants
	}
	kinds, err := c.Kinds(ctx)
	if err != nil {
		return nil
	}
	var queries []cluster.Query
	for _, served := range kinds.Listable() {
		query := cluster.Query{Kind: served.GroupVersionKind, MetadataOnly: true}
		if kind == manifest.CRD && served.GroupKind() == manifest.DefinedKind(o) {
			queries = append(queries, query)
		} else if kind == manifest.Namespace && remainsIn(o, served) {
			query.Namespace = o.GetName()
			queries = append(queries, query)
		}
	}
	objects, _ := listAll(ctx, c, queries...)
	return objects
}

// remainsIn reports whether a terminating Namespace still has objects of a kind. Its conditions count what is left of
// each resource, but name no object.
func remainsIn(namespace *resources.Object, kind cluster.Kind) bool {
	return slices.ContainsFunc(manifest.Maps(namespace.Object, "status", "conditions"), func(condition map[string]any) bool {
		return strings.Contains(manifest.String(condition, "message"), " "+kind.Resource+"."+kind.Group+" has ")
	})
}

// usersOf returns a cause for each pod that uses a PersistentVolumeClaim, since its pvc-protection finalizer waits for them.
func usersOf(ctx context.Context, c *cluster.Client, claim *resources.Object) []cause {
	var causes []cause
	pods, _ := listAll(ctx, c, queryFor(manifest.Pod, claim.GetNamespace()))
	for _, pod := range pods {
		if slices.Contains(manifest.MountedClaims(pod), claim.GetName()) {
			causes = append(causes, cause{object: pod, reason: "ClaimInUse", message: "the pod uses the claim " + claim.GetName()})
		}
	}
	return causes
}

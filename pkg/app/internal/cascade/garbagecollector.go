package cascade

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/resources"
)

// garbageCollector predicts what the cluster's garbage collector will delete.
type garbageCollector struct {
	client *cluster.Client
	// causes holds, for each owner seen, the deleted object with which it goes, or nil.
	causes map[types.UID]*resources.Object
}

// cause returns the deleted object that takes an object along, or nil. An object stays while any owner is left.
func (g garbageCollector) cause(ctx context.Context, o *resources.Object) (cause *resources.Object) {
	for _, reference := range o.GetOwnerReferences() {
		if _, seen := g.causes[reference.UID]; !seen {
			g.causes[reference.UID] = nil
			ref := cluster.Ref{Kind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), Namespace: o.GetNamespace(), Name: reference.Name}
			// An owner that may not be read is taken to stay.
			if owner, _ := g.client.Get(ctx, ref); owner != nil && owner.GetUID() == reference.UID {
				g.causes[reference.UID] = g.cause(ctx, owner)
			}
		}
		if cause = g.causes[reference.UID]; cause == nil {
			return nil
		}
	}
	return cause
}

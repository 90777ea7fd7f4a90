package cascade

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/resources"
)

// garbageCollector predicts what the cluster's garbage collector will delete.
type garbageCollector struct {
	client *cluster.Client
	kinds  *cluster.Kinds
	// causes holds, for each owner seen, the deleted object with which it goes, or nil.
	causes map[types.UID]*resources.Object
	// unreadable describes the owners that could not be read.
	unreadable []string
}

// cause returns the deleted object that takes an object along, or nil. An object stays while any owner is left.
func (g *garbageCollector) cause(ctx context.Context, o *resources.Object) (cause *resources.Object) {
	for _, reference := range o.GetOwnerReferences() {
		if _, seen := g.causes[reference.UID]; !seen {
			g.causes[reference.UID] = nil
			ref := cluster.Ref{Kind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind), Namespace: o.GetNamespace(), Name: reference.Name}
			if owner := g.readOwner(ctx, ref, o); owner != nil && owner.GetUID() == reference.UID {
				g.causes[reference.UID] = g.cause(ctx, owner)
			}
		}
		if cause = g.causes[reference.UID]; cause == nil {
			return nil
		}
	}
	return cause
}

// readOwner notes a failure, unless the user lacks the permission, which is optional,
// or the kind does not exist, in which case the garbage collector leaves the dependent alone.
func (g *garbageCollector) readOwner(ctx context.Context, ref cluster.Ref, dependent *resources.Object) *resources.Object {
	type ownerRef cluster.Ref
	owner, err := cluster.Once(g.client, ownerRef(ref), func() (*resources.Object, error) { return g.client.GetAtAnyVersion(ctx, ref) })
	unknown := errors.Is(err, cluster.ErrUnknownKind) && g.kinds.Failing[ref.Kind.Group] == nil
	if err != nil && !unknown && !cluster.IsDenied(err) {
		g.unreadable = append(g.unreadable, escape.Line(fmt.Sprintf("%s may be deleted with its owner, %s %s, which cannot be read: %v", dependent, ref.Kind.Kind, ref.Name, err)))
	}
	return owner
}

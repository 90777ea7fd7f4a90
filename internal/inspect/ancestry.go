package inspect

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/deployer/deployer/internal/cluster"
)

// Ancestry follows owner references upward from a pod, where Descendants follows them downward. It suits pods that keep
// arriving from a watch, since it remembers the workloads it has read. It is not safe for concurrent use.
type Ancestry struct {
	client *cluster.Client
	owners map[types.UID][]metav1.OwnerReference
	listed map[cluster.Query]bool
}

// NewAncestry returns an Ancestry that knows nothing yet.
func NewAncestry(c *cluster.Client) *Ancestry {
	return &Ancestry{client: c, owners: map[types.UID][]metav1.OwnerReference{}, listed: map[cluster.Query]bool{}}
}

// Reaches reports whether a pod or one of its ancestors is a root.
func (a *Ancestry) Reaches(ctx context.Context, pod metav1.Object, isRoot func(types.UID) bool) (bool, error) {
	seen := map[types.UID]bool{}
	pending := append([]metav1.OwnerReference{{UID: pod.GetUID()}}, pod.GetOwnerReferences()...)
	for ; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if isRoot(next.UID) {
			return true, nil
		}
		kind := schema.FromAPIVersionAndKind(next.APIVersion, next.Kind).GroupKind()
		if seen[next.UID] || !slices.Contains(workloads, kind) {
			continue
		}
		seen[next.UID] = true
		if err := a.learn(ctx, queryFor(kind, pod.GetNamespace()), next); err != nil {
			return false, err
		}
		pending = append(pending, a.owners[next.UID]...)
	}
	return false, nil
}

// learn reads a workload's owner references. It lists the whole kind the first time, and selects by name after that.
func (a *Ancestry) learn(ctx context.Context, kind cluster.Query, workload metav1.OwnerReference) error {
	if _, known := a.owners[workload.UID]; known {
		return nil
	}
	query := kind
	query.MetadataOnly = true
	if a.listed[kind] {
		query.Fields = fields.OneTermEqualSelector("metadata.name", workload.Name).String()
	}
	objects, err := listAll(ctx, a.client, query)
	if err != nil {
		return err
	}
	a.listed[kind] = true
	a.owners[workload.UID] = nil // one that is gone or forbidden is not asked for again
	for _, o := range objects {
		a.owners[o.GetUID()] = o.GetOwnerReferences()
	}
	return nil
}

package appset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Namespace is one that an instance has created. The instance's delete removes it last, if nothing else is in it.
type Namespace struct {
	Context, Name string
	// After an apply that has deleted all apps, either Removed is set or Kept says why it is not.
	Removed bool
	Kept    error

	cluster *Cluster
	object  *resources.Object
	noWait  bool
}

// createdNamespaces finds them by their labels, so it also finds those of a delete that was cut short.
func (s *Set) createdNamespaces(ctx context.Context, noWait bool) (found []*Namespace, _ error) {
	for _, c := range s.Clusters {
		list, err := c.client().List(ctx, cluster.Query{Kind: cluster.Namespaces, Labels: s.place().Selector(), MetadataOnly: true})
		if cluster.IsDenied(err) {
			s.warn(fmt.Sprintf("you may not list the namespaces of context %s, so any that the instance has created stays", c.Context))
		} else if err != nil {
			return nil, c.named(err)
		}
		for _, o := range list.Items {
			listed := slices.ContainsFunc(found, func(n *Namespace) bool { return n.object.GetUID() == o.GetUID() })
			// One that an app has taken since goes with that app.
			if !listed && o.GetDeletionTimestamp() == nil && manifest.Label(o, names.AppLabel) == "" {
				found = append(found, &Namespace{Context: c.Context, Name: o.GetName(), cluster: c, object: o, noWait: noWait})
			}
		}
	}
	return found, nil
}

// namespaceTimeout bounds the wait for an empty namespace to go, which normally takes some seconds.
const namespaceTimeout = time.Minute

// remove waits, since the instance cannot be deployed again while its namespace is terminating.
func (n *Namespace) remove(ctx context.Context) error {
	client := n.cluster.client()
	if n.Kept = n.checkEmpty(ctx); n.Kept == nil {
		_, n.Kept = client.Delete(ctx, n.object)
	}
	if n.Removed = n.Kept == nil; n.Removed && !n.noWait {
		// The server finishes the delete whether or not the wait does.
		_ = wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, namespaceTimeout, false, func(ctx context.Context) (bool, error) {
			live, err := client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: n.Name})
			return live == nil || live.GetUID() != n.object.GetUID(), err
		})
	}
	return context.Cause(ctx)
}

// checkEmpty names an object that the namespace still holds, or says why that cannot be known.
func (n *Namespace) checkEmpty(ctx context.Context) error {
	client := n.cluster.client()
	kinds, err := client.Rediscover(ctx)
	if err != nil {
		return err
	} else if len(kinds.Failing) > 0 {
		return fmt.Errorf("the API group %s does not answer, so what it holds is not known", slices.Min(slices.Collect(maps.Keys(kinds.Failing))))
	}
	listable := slices.DeleteFunc(slices.Clone(kinds.Listable()), func(kind cluster.Kind) bool { return !kind.Namespaced })
	return cluster.First(cluster.Each(listable, func(_ int, kind cluster.Kind) error {
		list, err := client.List(ctx, cluster.Query{Kind: kind.GroupVersionKind, Namespace: n.Name, MetadataOnly: true})
		if err != nil {
			return fmt.Errorf("what it holds is not known: %w", err)
		}
		if i := slices.IndexFunc(list.Items, func(o *resources.Object) bool { return !isLeftover(o, kinds) }); i >= 0 {
			return errors.New("it still holds " + kind.Kind + " " + list.Items[i].GetName())
		}
		return nil
	}))
}

// isLeftover reports whether an object is Kubernetes' own, is on its way out, or lasts only as long as another in its namespace.
func isLeftover(o *resources.Object, kinds *cluster.Kinds) bool {
	switch o.GroupVersionKind().GroupKind().String() {
	case "Event", "Event.events.k8s.io", "Endpoints":
		return true
	}
	owners := o.GetOwnerReferences()
	ownedHere := len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool {
		kind, served := kinds.Closest(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
		return !served || !kind.Namespaced
	})
	return ownedHere || o.GetDeletionTimestamp() != nil || manifest.MadeWithNamespace(o.Key())
}

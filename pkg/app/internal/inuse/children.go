package inuse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/resources"
)

// RollsOut reports whether a workload is ready only once all its pods have its present template.
func RollsOut(o *resources.Object) bool {
	kind := manifest.Kind(o)
	return (kind == manifest.Deployment || kind == manifest.StatefulSet || kind == manifest.DaemonSet) &&
		manifest.Map(o.Object, "spec")["paused"] != true && manifest.UpdatesAllPods(o) &&
		!manifest.HasAnnotation(o, names.DisableWait) && !manifest.HasAnnotation(o, names.MinimumReplicas)
}

// childKinds returns the kinds in which a workload's earlier templates live on.
func childKinds(o *resources.Object) []schema.GroupKind {
	switch kind := manifest.Kind(o); {
	case kind == manifest.CronJob:
		return []schema.GroupKind{manifest.Job}
	case kind == manifest.Deployment:
		return []schema.GroupKind{manifest.ReplicaSet}
	case kind == manifest.Job || kind == manifest.Pod:
		return nil
	case manifest.RunsPods(o):
		return []schema.GroupKind{manifest.Pod}
	case !manifest.BuiltIn(kind.Group) && manifest.Maps(o.Object, "spec", "template", "spec", "containers") != nil:
		return []schema.GroupKind{manifest.ReplicaSet, manifest.Job, manifest.Pod}
	}
	return nil
}

// children is the list of one kind in one namespace. It has no label selector, since a child need not carry the app's label.
type children struct {
	query  cluster.Query
	owners []*resources.Object
	items  []*resources.Object
	denied bool
}

// listChildren lists the children of the lagging workloads, in the namespaces where they may need a leaving object.
func (f Finder) listChildren(ctx context.Context) ([]*children, error) {
	var all []*children
	for _, owners := range lists.GroupBy(f.Lagging, (*resources.Object).GetNamespace) {
		namespace := owners[0].GetNamespace()
		if !slices.ContainsFunc(f.Leaving, func(o *resources.Object) bool { return mayNeed(namespace, o.Key()) }) {
			continue
		}
		for _, kind := range []schema.GroupKind{manifest.ReplicaSet, manifest.Job, manifest.Pod} {
			if owners := lists.Filter(owners, func(o *resources.Object) bool { return slices.Contains(childKinds(o), kind) }); owners != nil {
				all = append(all, &children{query: cluster.Query{Kind: kind.WithVersion("v1"), Namespace: namespace}, owners: owners})
			}
		}
	}
	return all, cluster.First(cluster.Each(all, func(_ int, c *children) error {
		list, err := f.Client.List(ctx, c.query)
		if c.items, c.denied = list.Items, apierrors.IsForbidden(err); err != nil && !c.denied {
			return fmt.Errorf("listing the %ss that may still need what is pruned: %w", c.query.Kind.Kind, err)
		}
		return nil
	}))
}

// running returns the owners' children that run a pod, or may start one.
func (c *children) running() []*resources.Object {
	// Owners are matched by name, since a StatefulSet that is replaced keeps its pods.
	owners := lists.Index(c.owners, func(o *resources.Object) string { return o.GetKind() + "/" + o.GetName() })
	return lists.Filter(c.items, func(o *resources.Object) bool {
		return !finished(o) && slices.ContainsFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return owners[ref.Kind+"/"+ref.Name] != nil })
	})
}

// unknown returns an owner that may have children which could not be listed, or nil.
func (c *children) unknown() *resources.Object {
	for _, owner := range c.owners {
		if c.denied && (manifest.Kind(owner) != manifest.CronJob || len(manifest.Maps(owner.Object, "status", "active")) > 0) {
			return owner
		}
	}
	return nil
}

// finished reports whether an object will run no pod again.
func finished(o *resources.Object) bool {
	status := manifest.Map(o.Object, "status")
	switch kind := manifest.Kind(o); {
	case manifest.Terminating(o):
		return true
	case kind == manifest.Pod:
		return status["phase"] == "Succeeded" || status["phase"] == "Failed"
	case kind == manifest.ReplicaSet:
		return manifest.Map(o.Object, "spec")["replicas"] == int64(0)
	case kind == manifest.Job:
		return readiness.Completed(o).Status != readiness.Ongoing
	}
	return false
}

func brief(o *resources.Object) string { return strings.ToLower(o.GetKind()) + "/" + o.GetName() }

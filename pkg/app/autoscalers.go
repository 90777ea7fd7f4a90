package app

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/memo"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

var autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}

// findAutoscalers returns diff.Options.Autoscaling for a deploy of some manifests. It lists each namespace once, when it
// is first asked about. kapp knows nothing of autoscalers.
func findAutoscalers(sc *scope, input []*resources.Object) func(context.Context, resources.Key) (diff.Autoscaling, error) {
	if sc.request.lenient {
		return nil
	}
	var byNamespace memo.Map[string, autoscaled]
	return func(ctx context.Context, workload resources.Key) (diff.Autoscaling, error) {
		targets, err := byNamespace.Get(workload.Namespace, func() (autoscaled, error) { return autoscaledIn(ctx, sc, input, workload.Namespace) })
		return targets[workload], err
	}
}

// autoscaled holds the workloads that a HorizontalPodAutoscaler targets, whoever it belongs to.
type autoscaled map[resources.Key]diff.Autoscaling

func autoscaledIn(ctx context.Context, sc *scope, input []*resources.Object, namespace string) (autoscaled, error) {
	if namespace == "" {
		return nil, nil
	}
	// Without the list, a scaled workload has a conflict, so no count is lost on a guess.
	live, err := sc.app.client.List(ctx, cluster.Query{Kind: autoscalerKind.WithVersion("v2"), Namespace: namespace})
	if err != nil && !cluster.IsDenied(err) {
		return nil, fmt.Errorf("looking for its autoscaler: %w", err)
	}
	targets := autoscaled{}
	for _, o := range live.Items {
		only := sc.request.prunesOnly
		if target := scaleTarget(o); !prunedWithoutManifest(sc, o) || only != nil && !only.Has(o.Key()) {
			targets[target] = diff.Autoscaled
		} else if targets[target] == "" {
			targets[target] = diff.NoLongerAutoscaled
		}
	}
	for _, o := range slices.Concat(input, sc.request.earlierManifests()) {
		if o.GetKind() == autoscalerKind.Kind && manifest.Kind(o) == autoscalerKind && o.GetNamespace() == namespace {
			targets[scaleTarget(o)] = diff.Autoscaled
		}
	}
	return targets, nil
}

func scaleTarget(autoscaler *resources.Object) resources.Key {
	ref := manifest.Map(autoscaler.Object, "spec", "scaleTargetRef")
	kind := schema.FromAPIVersionAndKind(manifest.String(ref, "apiVersion"), manifest.String(ref, "kind"))
	return resources.Key{Group: kind.Group, Kind: kind.Kind, Namespace: autoscaler.GetNamespace(), Name: manifest.String(ref, "name")}
}

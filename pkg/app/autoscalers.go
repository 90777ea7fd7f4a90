package app

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

var autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}

// autoscalers finds the workloads that a HorizontalPodAutoscaler targets, whoever it belongs to.
type autoscalers struct {
	sc *scope
	// input is the deploy's manifests.
	input []*resources.Object

	mu          sync.Mutex
	byNamespace map[string]func() (map[resources.Key]diff.Autoscaling, error)
}

// findAutoscalers returns diff.Options.Autoscaling for a deploy. kapp knows nothing of autoscalers.
func findAutoscalers(sc *scope, input []*resources.Object) func(context.Context, resources.Key) (diff.Autoscaling, error) {
	if sc.request.lenient {
		return nil
	}
	return (&autoscalers{sc: sc, input: input, byNamespace: map[string]func() (map[resources.Key]diff.Autoscaling, error){}}).of
}

// of lists each namespace once, when it is first asked about.
func (a *autoscalers) of(ctx context.Context, workload resources.Key) (diff.Autoscaling, error) {
	a.mu.Lock()
	read := a.byNamespace[workload.Namespace]
	if read == nil {
		read = sync.OnceValues(func() (map[resources.Key]diff.Autoscaling, error) { return a.targetsIn(ctx, workload.Namespace) })
		a.byNamespace[workload.Namespace] = read
	}
	a.mu.Unlock()
	targets, err := read()
	return targets[workload], err
}

func (a *autoscalers) targetsIn(ctx context.Context, namespace string) (map[resources.Key]diff.Autoscaling, error) {
	if namespace == "" {
		return nil, nil
	}
	// Without the list, a scaled workload has a conflict, so no count is lost on a guess.
	live, err := a.sc.app.client.List(ctx, cluster.Query{Kind: autoscalerKind.WithVersion("v2"), Namespace: namespace})
	if err != nil && !cluster.IsDenied(err) {
		return nil, fmt.Errorf("looking for its autoscaler: %w", err)
	}
	targets := map[resources.Key]diff.Autoscaling{}
	for _, o := range live.Items {
		only := a.sc.request.prunesOnly
		if target := scaleTarget(o); !prunedWithoutManifest(a.sc, o) || only != nil && !only.Has(o.Key()) {
			targets[target] = diff.Autoscaled
		} else if targets[target] == "" {
			targets[target] = diff.NoLongerAutoscaled
		}
	}
	for _, o := range slices.Concat(a.input, a.sc.request.earlierManifests()) {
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

package readiness

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Assess is State, after fetching the ReplicaSets of the rare Deployment that needs them.
func (j Judge) Assess(ctx context.Context, client *cluster.Client, o *resources.Object, started time.Time) State {
	if !needsReplicaSets(o) {
		return j.State(o, started, nil)
	}
	matchLabels, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector", "matchLabels")
	list, err := client.List(ctx, cluster.Query{Kind: manifest.ReplicaSet.WithVersion("v1"), Namespace: o.GetNamespace(), Labels: labels.Set(matchLabels).String()})
	if err != nil {
		return State{Status: Error, Message: "listing its ReplicaSets: " + err.Error()}
	}
	return j.State(o, started, list.Items)
}

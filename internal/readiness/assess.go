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

// Assess is State with what must be read from the cluster: the server's time, whether a custom resource is expected to
// get a status, and the ReplicaSets of a Deployment with the minimum-replicas annotation.
func (j Judge) Assess(ctx context.Context, client *cluster.Client, o *resources.Object, started time.Time) State {
	j.clockOffset = time.Until(client.Now())
	if needsReplicaSets(o) {
		return j.withReplicaSets(ctx, client, o, started)
	}
	state := j.State(o, started, nil)
	if state.Status == OK && j.lacksFirstStatus(o) {
		// If the request fails, assume that a status is expected. That costs only a short wait.
		if expected, err := client.ReportsReadiness(ctx, cluster.RefTo(o)); expected || err != nil {
			return j.firstStatus(o)
		}
	}
	return state
}

func (j Judge) withReplicaSets(ctx context.Context, client *cluster.Client, o *resources.Object, started time.Time) State {
	matchLabels, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector", "matchLabels")
	list, err := client.List(ctx, cluster.Query{Kind: manifest.ReplicaSet.WithVersion("v1"), Namespace: o.GetNamespace(), Labels: labels.Set(matchLabels).String()})
	if err != nil {
		return State{Status: Error, Message: "listing its ReplicaSets: " + err.Error()}
	}
	return j.State(o, started, list.Items)
}

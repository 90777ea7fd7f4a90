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

// Assess is State, with what only the cluster can tell: its time, whether a custom
// resource is due a status, and the ReplicaSets of the rare Deployment that needs them.
func (j Judge) Assess(ctx context.Context, client *cluster.Client, o *resources.Object, started time.Time) State {
	j.clockOffset = time.Until(client.Now())
	if needsReplicaSets(o) {
		return j.withReplicaSets(ctx, client, o, started)
	}
	state := j.State(o, started, nil)
	if state.Status == OK && j.lacksFirstStatus(o) {
		// If that cannot be read, a short wait is the safe guess.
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

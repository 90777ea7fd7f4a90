package app

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/dependency"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// addSupportingSteps adds the steps that have no manifest of their own, but that others need.
func addSupportingSteps(ctx context.Context, sc *scope, steps []*clusterapply.Step, changes []*diff.Change) ([]*clusterapply.Step, error) {
	steps, err := expandClaims(ctx, sc, steps)
	if err != nil {
		return nil, err
	}
	return unblockWebhooks(ctx, sc, steps, changes)
}

// recreateEndpoints plans anew the Endpoints of each replaced Service, since Kubernetes deletes them with it.
func recreateEndpoints(ctx context.Context, sc *scope, changes []*diff.Change) (_ []*diff.Change, err error) {
	replaced := sets.New[resources.Key]()
	for _, change := range changes {
		if change != nil && change.Replace && manifest.Kind(change.Desired) == manifest.Service {
			replaced.Insert(manifest.EndpointsKey(change.Desired))
		}
	}
	for i, change := range changes {
		if replaced.Len() > 0 && change != nil && change.Live != nil && replaced.Has(change.Desired.Key()) {
			if changes[i], err = sc.factory.Plan(ctx, diff.Input{Desired: change.Desired, Live: change.Live, Recreate: true}); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// unblockWebhooks splits the step of each webhook configuration that blocks the repair
// of its own server: one step lets requests pass while it is down, and the other ends that.
func unblockWebhooks(ctx context.Context, sc *scope, steps []*clusterapply.Step, changes []*diff.Change) ([]*clusterapply.Step, error) {
	blocking := dependency.BlockingOwnServer(steps, manifestsOf(changes))
	for _, change := range changes {
		if blocking.Len() == 0 || !blocking.Has(change.Desired.Key()) || change.Live == nil || change.Replace || manifest.Unowned(change.Desired) {
			continue
		}
		first, second, err := change.WithFailuresIgnored(ctx)
		if err != nil {
			return nil, err
		}
		steps = slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool { return step.Change == change })
		steps = append(steps, newStep(ctx, sc, first), newStep(ctx, sc, second))
	}
	return steps, nil
}

// findDependencies reads from the objects which steps wait for which.
func findDependencies(sc *scope, steps []*clusterapply.Step, changes []*diff.Change) []clusterapply.Dependency {
	found := dependency.Find(steps, manifestsOf(changes))
	if sc.request.ignoreHelm || sc.purpose != toDeploy {
		return found
	}
	waves, err := dependency.SyncWaves(steps)
	if err != nil {
		sc.app.warn.err(err)
	}
	return append(found, waves...)
}

func manifestsOf(changes []*diff.Change) []*resources.Object {
	return lists.Map(changes, func(change *diff.Change) *resources.Object { return change.Desired })
}

// servedByApp reports whether the input has the Service that the API server needs in order to read
// an object: that of its CRD's conversion webhook, or of its APIService.
func servedByApp(o *resources.Object, input []*resources.Object) bool {
	return slices.ContainsFunc(input, func(api *resources.Object) bool {
		var service map[string]any
		if manifest.Kind(api) == manifest.CRD && manifest.DefinedKind(api) == manifest.Kind(o) {
			service = manifest.Map(api.Object, "spec", "conversion", "webhook", "clientConfig", "service")
		} else if manifest.AggregatedVersion(api) == o.GroupVersionKind().GroupVersion() {
			service = manifest.Map(api.Object, "spec", "service")
		}
		return service != nil && slices.ContainsFunc(input, func(other *resources.Object) bool { return other.Key() == manifest.ServiceKey(service) })
	})
}

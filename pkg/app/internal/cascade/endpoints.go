package cascade

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// endpointsOfReplaced returns the Endpoints that somebody else keeps for a replaced Service
// without a selector. Kubernetes deletes them with the Service, and nothing makes them again.
func (f Finder) endpointsOfReplaced(ctx context.Context, steps []*clusterapply.Step) []guard.Dependent {
	var dependents []guard.Dependent
	for _, step := range steps {
		if !step.Replace || manifest.Kind(step.Live) != manifest.Service || hasSelector(step.Live) || hasSelector(step.Desired) {
			continue
		}
		endpoints, err := f.Client.Get(ctx, cluster.Ref{Kind: manifest.Endpoints.WithVersion("v1"), Namespace: step.Live.GetNamespace(), Name: step.Live.GetName()})
		switch {
		case err != nil:
			dependents = append(dependents, guard.Dependent{Description: fmt.Sprintf("%s may have Endpoints, which cannot be read: %v", step.Live, err)})
		case endpoints != nil && !slices.ContainsFunc(steps, func(other *clusterapply.Step) bool { return other.Object().Key() == endpoints.Key() }):
			dependents = append(dependents, guard.Dependent{Object: endpoints.Key(), Description: fmt.Sprintf("replacing %s would take along %s, which this deploy does not create again", step.Live, endpoints)})
		}
	}
	return dependents
}

func hasSelector(service *resources.Object) bool {
	return len(manifest.Map(service.Object, "spec", "selector")) > 0
}

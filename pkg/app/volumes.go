package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// expandClaims adds a step for each claim of a replaced StatefulSet whose template has grown. The
// order of kinds runs them before the replacement, so a deploy that is killed in between leaves none undone.
func expandClaims(ctx context.Context, sc *scope, steps []*clusterapply.Step) ([]*clusterapply.Step, error) {
	for _, step := range steps {
		if !step.Replace || manifest.Kind(step.Desired) != manifest.StatefulSet {
			continue
		}
		grown := manifest.GrownClaimTemplates(step.Live, step.Desired)
		if len(grown) == 0 {
			continue
		}
		claims, err := inventory.ClaimsOf(ctx, sc.app.client, step.Live)
		if cluster.IsDenied(err) {
			step.Notes = append(step.Notes, "its claims keep their size, since you may not list them")
		} else if err != nil {
			return nil, step.Desired.Errorf("listing its claims: %w", err)
		}
		for _, claim := range claims {
			size := grown[claim.Template]
			if size == nil || !claim.Made || size.Cmp(*manifest.RequestedStorage(claim.Object.Object)) <= 0 || manifest.Deployed(claim.Object) {
				continue
			}
			switch change, err := sc.factory.ExpandClaim(ctx, claim.Object, size.String()); {
			case cluster.IsRefusal(err) || cluster.IsDenied(err):
				reason, _, _ := strings.Cut(cluster.Status(err).Message, "\n")
				step.Notes = append(step.Notes, fmt.Sprintf("claim %s keeps its size: %s", claim.GetName(), reason))
			case err != nil:
				return nil, claim.Errorf("%w", err)
			default:
				steps = append(slices.Clip(steps), &clusterapply.Step{Change: change})
			}
		}
	}
	return steps, nil
}

// keepClaimSizes returns the manifests of a rollback with the live size of each claim and
// claim template that has grown since. A volume cannot shrink, and replacing it would lose its data.
func keepClaimSizes(sc *scope, set *desiredSet) *desiredSet {
	if !sc.request.rollsBack() {
		return set
	}
	kept := *set
	kept.objects = slices.Clone(set.objects)
	for i, o := range kept.objects {
		live := sc.live.objects[o.Key()]
		if kind := manifest.Kind(o); live == nil || kind != manifest.PersistentVolumeClaim && kind != manifest.StatefulSet {
			continue
		}
		o = o.Clone()
		keep := func(claim map[string]any, size *resource.Quantity) {
			manifest.EnsureMap(claim, "spec", "resources", "requests")["storage"] = size.String()
			sc.app.warn(fmt.Sprintf("%s keeps its size of %s, since a volume cannot shrink", o, size))
			kept.objects[i] = o
		}
		if size := manifest.RequestedStorage(live.Object); size.Cmp(*manifest.RequestedStorage(o.Object)) > 0 {
			keep(o.Object, size)
		}
		for name, size := range manifest.GrownClaimTemplates(o, live) {
			keep(manifest.ClaimTemplates(o)[name], size)
		}
	}
	return &kept
}

// podsOfReplacedClaims returns the names of the pods that mount each claim that a step replaces.
// A user who may not list pods learns of them from the claim's finalizer, during the wait.
func podsOfReplacedClaims(ctx context.Context, sc *scope, steps []*clusterapply.Step) (map[resources.Key][]string, error) {
	mounting := map[resources.Key][]string{}
	for _, step := range steps {
		if !step.Replace || manifest.Kind(step.Live) != manifest.PersistentVolumeClaim {
			continue
		}
		pods, err := sc.app.client.List(ctx, cluster.Query{Kind: manifest.Pod.WithVersion("v1"), Namespace: step.Live.GetNamespace()})
		if err != nil && !cluster.IsDenied(err) {
			return nil, step.Live.Errorf("listing the pods that may mount it: %w", err)
		}
		for _, pod := range pods.Items {
			if slices.Contains(manifest.MountedClaims(pod), step.Live.GetName()) && manifest.String(pod.Object, "spec", "nodeName") != "" && !manifest.Terminating(pod) {
				mounting[step.Live.Key()] = append(mounting[step.Live.Key()], pod.GetName())
			}
		}
	}
	return mounting, nil
}

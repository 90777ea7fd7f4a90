package app

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/inventory"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// A claim is found by its namespace and name. When either changes for a workload, no data is deleted, and yet the
// workload starts without it. This file finds such moves, within one plan or between the plans of several apps.

// volumeUse is a workload with the claims that a plan makes it take up, or give up.
type volumeUse struct {
	workload *resources.Object
	// templates are a StatefulSet's claim templates, and claims those that its pods name.
	templates, claims []string
}

// volumesTakenUp returns the workloads that get a claim template, or mount a claim that is created without data.
func volumesTakenUp(steps []*clusterapply.Step) (uses []volumeUse) {
	blank := claimKeys(steps, func(step *clusterapply.Step) bool {
		spec := manifest.Map(step.Object().Object, "spec")
		return step.Op == diff.Create && spec["volumeName"] == nil && spec["dataSource"] == nil && spec["dataSourceRef"] == nil
	})
	for _, step := range steps {
		if !step.Hook && (step.Op == diff.Create || step.Op == diff.Update) {
			uses = appendUse(uses, step.Desired, step.Live, blank)
		}
	}
	return uses
}

// volumesGivenUp returns the workloads that lose a claim template, or mount a claim that leaves the app without being deleted.
func volumesGivenUp(steps []*clusterapply.Step) (uses []volumeUse) {
	orphaned := claimKeys(steps, func(step *clusterapply.Step) bool { return step.Op == diff.Delete && step.Strategy == diff.Orphan })
	for _, step := range steps {
		if !step.Hook && (step.Op == diff.Delete || step.Op == diff.Update) {
			uses = appendUse(uses, step.Live, step.Desired, orphaned)
		}
	}
	return uses
}

func claimKeys(steps []*clusterapply.Step, pick func(*clusterapply.Step) bool) sets.Set[resources.Key] {
	keys := sets.New[resources.Key]()
	for _, step := range steps {
		if manifest.Kind(step.Object()) == manifest.PersistentVolumeClaim && pick(step) {
			keys.Insert(step.Object().Key())
		}
	}
	return keys
}

// appendUse adds o if it has a template that other, which may be nil, lacks, or mounts one of the claims.
func appendUse(uses []volumeUse, o, other *resources.Object, claims sets.Set[resources.Key]) []volumeUse {
	if o == nil || !manifest.RunsPods(o) {
		return uses
	}
	templates := sets.KeySet(manifest.ClaimTemplates(o))
	if other != nil {
		templates = templates.Difference(sets.KeySet(manifest.ClaimTemplates(other)))
	}
	use := volumeUse{o, sets.List(templates), slices.DeleteFunc(manifest.MountedClaims(o), func(name string) bool {
		return !claims.Has(manifest.KeyOf(manifest.PersistentVolumeClaim, o.GetNamespace(), name))
	})}
	if len(use.templates)+len(use.claims) == 0 {
		return uses
	}
	return append(uses, use)
}

// program returns the image of a workload's first container, without its registry, folder and version.
func program(workload *resources.Object) string {
	containers := manifest.Maps(manifest.PodSpec(workload), "containers")
	if len(containers) == 0 {
		return ""
	}
	image, _, _ := strings.Cut(manifest.String(containers[0], "image"), "@")
	name, _, _ := strings.Cut(path.Base(image), ":")
	return name
}

// replaces reports whether a workload takes the place of another, and is not merely added in the same run.
func (u volumeUse) replaces(old volumeUse) bool {
	return u.workload.GetName() == old.workload.GetName() || program(u.workload) == program(old.workload)
}

// claimsOfTemplates names the existing claims that a StatefulSet would find for the use's templates.
func (u volumeUse) claimsOfTemplates(ctx context.Context, client *cluster.Client) (found []string, _ error) {
	if len(u.templates) == 0 {
		return nil, nil
	}
	claims, err := inventory.ClaimsOf(ctx, client, u.workload)
	for _, claim := range claims {
		if slices.Contains(u.templates, claim.Template) && !manifest.Terminating(claim.Object) {
			found = append(found, claim.GetName())
		}
	}
	return found, err
}

// claimsLeftBehind returns the claims of old that a workload which replaces it would not find. Where claims may
// not be listed, those of the old workload are taken to exist, and those of the new one not to.
func (u volumeUse) claimsLeftBehind(ctx context.Context, client *cluster.Client, old volumeUse) ([]string, error) {
	found, err := u.claimsOfTemplates(ctx, client)
	if err != nil && !cluster.IsDenied(err) || len(u.claims) == 0 && len(found) > 0 {
		return nil, err
	}
	left, err := old.claimsOfTemplates(ctx, client)
	if cluster.IsDenied(err) {
		left = append(left, old.templates[0]+"-"+old.workload.GetName()+"-0")
	} else if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(old.claims, left), func(name string) bool {
		return u.workload.GetNamespace() == old.workload.GetNamespace() && slices.Contains(manifest.MountedClaims(u.workload), name)
	}), nil
}

// checkEmptyVolumes returns the refusal of steps that start a workload on an empty volume in the place of one that is given up.
func checkEmptyVolumes(ctx context.Context, sc *scope, steps []*clusterapply.Step, givenUp []volumeUse) (refused, _ error) {
	if sc.request.AllowDataLoss || len(givenUp) == 0 {
		return nil, nil
	}
	var found refusal.List
	for _, use := range volumesTakenUp(steps) {
		for _, old := range givenUp {
			if !use.replaces(old) {
				continue
			}
			left, err := use.claimsLeftBehind(ctx, sc.app.client, old)
			if err != nil {
				return nil, old.workload.Errorf("looking for its volume claims: %w", err)
			} else if len(left) > 0 {
				found.Addf(use.workload.Key(), "%s would not find the data of %s, which is in persistentvolumeclaim/%s",
					use.workload, old.workload, strings.Join(left, ", persistentvolumeclaim/"))
			}
		}
	}
	return found.Refuse(refusal.DataLoss, "A workload would start on an empty volume",
		"Keep its name and namespace, or first create the new claims with a copy of the data.\nTo start without the data, pass %s.", option.AllowDataLoss), nil
}

// refuseEmptyVolumes refuses each plan that starts a workload on an empty volume in the place of another app's.
func refuseEmptyVolumes(ctx context.Context, plans []*Plan) error {
	givenUp := lists.Map(plans, func(p *Plan) []volumeUse { return volumesGivenUp(p.steps) })
	return cluster.Each(plans, func(i int, p *Plan) error {
		if !p.StartsVolumes() {
			return nil
		}
		refusal, err := checkEmptyVolumes(ctx, p.scope, p.steps, slices.Concat(slices.Concat(givenUp[:i], givenUp[i+1:])...))
		p.Refusal = errors.Join(p.Refusal, refusal)
		return err
	})
}

// StartsVolumes reports whether the plan gives a workload a new volume without consent to a loss of data.
// HandOver then has to see the plans of the apps that go, since the workload may take the place of one of theirs.
func (p *Plan) StartsVolumes() bool {
	return p.deployment != nil && !p.request.AllowDataLoss && len(volumesTakenUp(p.steps)) > 0
}

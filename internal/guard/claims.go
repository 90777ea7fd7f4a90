package guard

import (
	"strings"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/refusal"
)

// mountedClaims refuses to replace a PersistentVolumeClaim that pods mount.
// Kubernetes would keep it terminating for as long as they exist.
func mountedClaims(p Plan) error {
	var found refusal.List
	for _, step := range p.Steps {
		if pods := p.MountedBy[step.Object().Key()]; step.Replace && len(pods) > 0 {
			found.Addf(step.Live.Key(), "%s, but is mounted by pod %s", describeDestruction(step), strings.Join(pods, ", "))
		}
	}
	return found.Refuse(refusal.ClaimInUse, "Volume claims in use", "A claim is not deleted while a pod mounts it. First scale those pods' workloads to 0.")
}

// claimsInRollback refuses a rollback that would replace a PersistentVolumeClaim. No option overrides it.
func claimsInRollback(p Plan) error {
	var found refusal.List
	for _, step := range p.Steps {
		if p.Rollback && step.Replace && manifest.Kind(step.Live) == manifest.PersistentVolumeClaim {
			found.Addf(step.Live.Key(), "%s", describeDestruction(step))
		}
	}
	return found.Refuse(refusal.DataLoss, "A rollback never replaces a volume claim", "If you mean to lose its data, deploy that revision's manifests instead.")
}

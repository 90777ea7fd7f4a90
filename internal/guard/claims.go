package guard

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/manifest"
)

// mountedClaims refuses to replace a PersistentVolumeClaim that pods mount.
// Kubernetes would keep it terminating for as long as they exist.
func mountedClaims(p Plan) error {
	var lines []string
	for _, step := range p.Steps {
		if pods := p.MountedBy[step.Object().Key()]; step.Replace && len(pods) > 0 {
			lines = append(lines, fmt.Sprintf("%s, but is mounted by pod %s", describeDestruction(step), strings.Join(pods, ", ")))
		}
	}
	return Refusal("Volume claims in use", lines, "A claim is not deleted while a pod mounts it. First scale those pods' workloads to 0.")
}

// claimsInRollback refuses a rollback that would replace a PersistentVolumeClaim. No flag overrides it.
func claimsInRollback(p Plan) error {
	var lines []string
	for _, step := range p.Steps {
		if p.Rollback && step.Replace && manifest.Kind(step.Live) == manifest.PersistentVolumeClaim {
			lines = append(lines, describeDestruction(step))
		}
	}
	return Refusal("A rollback never replaces a volume claim", lines, "If you mean to lose its data, deploy that revision's manifests instead.")
}

package guard

import (
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
)

// SharedContainers refuses to delete a Namespace or CRD that another app of the same run needs. No
// option consents, since the run would destroy what it deploys. used describes a use of a Namespace or kind, if it has any.
func SharedContainers(steps []*clusterapply.Step, used func(resources.Key) string) error {
	var found refusal.List
	for _, step := range steps {
		if !Destroys(step) {
			continue
		}
		key := step.Live.Key()
		if manifest.Kind(step.Live) == manifest.CRD {
			key = manifest.KindKey(manifest.DefinedKind(step.Live))
		}
		if use := used(key); use != "" {
			found.Addf(step.Live.Key(), "%s, but %s in it", describeDestruction(step), use)
		}
	}
	return found.Sorted().Refuse(refusal.Needed, "Other apps need these",
		"Move each manifest to an app that stays, or first deploy it annotated %s: orphan.", names.DeleteStrategy)
}

package dependency

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/resources"
)

// references writes an object after the one without which a controller would delete it:
// a token Secret after its ServiceAccount, and Endpoints after their Service.
func (a *app) references() []clusterapply.Dependency {
	byKey := lists.Index(a.where(stays), func(step *clusterapply.Step) resources.Key { return step.Desired.Key() })
	var all []clusterapply.Dependency
	for _, step := range a.where(stays) {
		needed := step.Desired.Key()
		switch {
		case needed.GroupKind() == manifest.Secret && step.Desired.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
			needed.Kind, needed.Name = manifest.ServiceAccount.Kind, manifest.Annotation(step.Desired, corev1.ServiceAccountNameKey)
		case needed.GroupKind() == manifest.Endpoints:
			needed.Kind = manifest.Service.Kind
		default:
			continue
		}
		if first := byKey[needed]; first != nil {
			all = append(all, clusterapply.Dependency{First: []*clusterapply.Step{first}, Then: []*clusterapply.Step{step}, OnlyWritten: true})
		}
	}
	return all
}

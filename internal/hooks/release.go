package hooks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Keeps reports whether an object has helm.sh/resource-policy: keep, so that it is not deleted when it leaves the app.
func Keeps(o *resources.Object) bool {
	return slices.Equal(commaList(o, "helm.sh/resource-policy"), []string{"keep"})
}

// ReleaseWarning says how to keep Helm from deleting an adopted object, or
// nothing if it is not Helm's.
func ReleaseWarning(live *resources.Object) string {
	name, namespace := manifest.Annotation(live, names.HelmRelease), manifest.Annotation(live, names.HelmNamespace)
	// Only real names go into a command that somebody will paste.
	if len(validation.IsDNS1123Subdomain(name))+len(validation.IsDNS1123Label(namespace)) > 0 {
		return ""
	}
	return fmt.Sprintf("Helm still records these objects as release %q, so `helm uninstall` would delete them. "+
		"After this deploy, remove that record with: kubectl delete secret -n %s -l owner=helm,name=%s", name, namespace, name)
}

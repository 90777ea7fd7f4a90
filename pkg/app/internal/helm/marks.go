package helm

import (
	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

// Owner is the release that an app with a chart stands for.
type Owner struct {
	Name, Namespace string
	// Release is nil where it cannot be read.
	Release *chartstate.Release
}

// Marked returns a copy of one of the app's objects with Helm's marks in place of the app's. Helm gives none to hooks, nor
// to what crds/ holds.
func (owner Owner) Marked(o *resources.Object) *resources.Object {
	o = o.Clone()
	labels, annotations := manifest.EnsureMap(o.Object, "metadata", "labels"), manifest.EnsureMap(o.Object, "metadata", "annotations")
	delete(labels, names.AppLabel)
	delete(labels, names.AssociationLabel)
	for _, key := range []string{names.Identity, names.Original, names.OriginalDiffMD5} {
		delete(annotations, key)
	}
	if !hooks.Marked(o) && !owner.Release.HasCRD(o) {
		labels["app.kubernetes.io/managed-by"], annotations[names.HelmRelease], annotations[names.HelmNamespace] = "Helm", owner.Name, owner.Namespace
	}
	return o
}

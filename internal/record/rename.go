package record

import (
	"strings"

	"github.com/deployer/deployer/internal/manifest"
)

// otherNameAnnotation is set while a rename has the app's state under two names.
const otherNameAnnotation = "deployer/other-name"

// OtherName returns where an unfinished rename may have left a copy of the app's state.
func (r *Record) OtherName() (namespace, app string, found bool) {
	return strings.Cut(manifest.Annotation(r.ConfigMap, otherNameAnnotation), "/")
}

// SetOtherName notes where a rename keeps a copy of the app's state.
func (r *Record) SetOtherName(namespace, app string) {
	manifest.SetAnnotation(r.ConfigMap, otherNameAnnotation, namespace+"/"+app)
}

// ClearOtherName notes that the copy is gone.
func (r *Record) ClearOtherName() {
	delete(manifest.Map(r.ConfigMap.Object, "metadata", "annotations"), otherNameAnnotation)
}

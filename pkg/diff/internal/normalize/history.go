// Package normalize puts manifests and live objects into the form in which
// they are compared and sent.
package normalize

import (
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

var (
	historyAnnotations = []string{
		names.Identity, names.Original, names.OriginalDiff, names.OriginalDiffFull, names.OriginalDiffMD5, names.KubectlLastApplied,
	}
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds",
	}
)

// WithoutHistory returns an object without managedFields and without the
// history annotations of kapp, kubectl and deployer. All but its top level,
// metadata and annotations is shared with the original.
func WithoutHistory(o *resources.Object) *resources.Object {
	stripped := manifest.Shallow(o)
	metadata := manifest.Map(stripped.Object, "metadata")
	delete(metadata, "managedFields")
	annotations := manifest.Map(metadata, "annotations")
	for _, key := range historyAnnotations {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return stripped
}

// Content is WithoutHistory, less the status and the metadata that the server writes.
func Content(o *resources.Object) *resources.Object {
	content := WithoutHistory(o)
	delete(content.Object, "status")
	metadata := manifest.Map(content.Object, "metadata")
	for _, key := range serverMetadata {
		delete(metadata, key)
	}
	return content
}

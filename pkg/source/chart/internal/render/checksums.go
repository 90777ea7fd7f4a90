package render

import (
	"context"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// Helm makes a pod's checksum of a Secret from other random values than the Secret gets. The next render would
// correct the checksum and so restart the pods, although the Secret is the same. The old one is kept until the Secret changes.

// inheritChecksums returns the pod annotations of a release from elsewhere, by what a render makes of the same objects now.
func (r *renderer) inheritChecksums(ctx context.Context, last *chartstate.Release) map[string]string {
	if !fromElsewhere(last) {
		return last.Checksums
	}
	then, err := r.renderAsLast(ctx, last, last.Values, true)
	if err != nil || then == nil {
		return nil // the chart has changed, so nothing tells that the Secrets have not
	}
	p := asRendered(last, last.Values, nil)
	p.lookups = nil
	now, _, err := r.settle(ctx, p, generated.Input{Last: then.Release, Repeat: true})
	if err != nil || len(now.objects) != len(then.Objects) {
		return nil
	}
	checksums := map[string]string{}
	for i, o := range now.objects {
		before := manifest.Scalars(then.Objects[i])
		eachPodAnnotation(o, func(path, id string, annotation manifest.Scalar) {
			if old := before[path].Text; old != "" && old != annotation.Text {
				checksums[id] = old
			}
		})
	}
	return checksums
}

// keepChecksums puts the old checksums into the objects, and returns those that still hold.
func keepChecksums(objects []*resources.Object, checksums map[string]string) map[string]string {
	if len(checksums) == 0 {
		return nil
	}
	kept := map[string]string{}
	for _, o := range objects {
		eachPodAnnotation(o, func(_, id string, annotation manifest.Scalar) {
			if old, found := checksums[id]; found {
				kept[id] = old
				annotation.Set(old)
			}
		})
	}
	return kept
}

// correctedChecksums returns, for each old checksum, the one that the objects have in its place.
func correctedChecksums(objects []*resources.Object, checksums map[string]string) map[string]string {
	const shortest = 16 // a shorter text may stand elsewhere in a manifest by chance
	corrected := map[string]string{}
	for _, o := range objects {
		eachPodAnnotation(o, func(_, id string, annotation manifest.Scalar) {
			if old := checksums[id]; len(old) >= shortest {
				corrected[old] = annotation.Text
			}
		})
	}
	return corrected
}

// eachPodAnnotation visits a workload's. id fingerprints the annotation with its value.
func eachPodAnnotation(o *resources.Object, visit func(path, id string, annotation manifest.Scalar)) {
	if manifest.PodSpecPath(manifest.Kind(o)) == nil {
		return
	}
	for path, scalar := range manifest.Scalars(o) {
		if generated.IsPodAnnotation(o, path) {
			visit(path, digest.Of(o.GetKind(), o.GetName(), path, scalar.Text), scalar)
		}
	}
}

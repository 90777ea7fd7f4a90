package diff

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/fields"
)

// Autoscaling says whether a HorizontalPodAutoscaler targets a workload. It is empty if none does.
type Autoscaling string

const (
	// Autoscaled means that one does once the deploy is done.
	Autoscaled Autoscaling = "autoscaled"
	// NoLongerAutoscaled means that the deploy takes the workload's autoscaler away.
	NoLongerAutoscaled Autoscaling = "no-longer-autoscaled"
)

// autoscalerRules returns the rule, if any, that an autoscaler implies for a workload's replicas: the live
// count stays while it has one, and the manifest's holds again when the deploy takes it away.
func (f *Factory) autoscalerRules(ctx context.Context, c *Change) ([]config.FieldRule, error) {
	if f.options.Autoscaling == nil || c.Live == nil || !mayDisputeReplicas(c) {
		return nil, nil
	}
	autoscaling, err := f.options.Autoscaling(ctx, c.Desired.Key())
	if err != nil || autoscaling == "" {
		return nil, err
	}
	field, err := f.replicasField(ctx, c)
	if err != nil {
		return nil, err
	}
	pattern, err := fields.ParsePattern(field)
	if err != nil {
		return nil, err
	}
	for _, path := range pattern.Resolve(c.Live.Object, c.Desired.Object, fieldpath.NewSet()) {
		switch {
		case autoscaling == NoLongerAutoscaled && fields.Has(c.Desired.Object, path):
			return []config.FieldRule{{Path: field, Policy: string(force)}}, nil
		case !f.hasStopped(c, path):
			return []config.FieldRule{{Path: field, Policy: string(createOnly)}}, nil
		}
	}
	return nil, nil
}

// mayDisputeReplicas spares most plans the search for autoscalers. One matters only to a workload that
// has been scaled, or whose manifest would change its count.
func mayDisputeReplicas(c *Change) bool {
	if live := fields.Value(c.Live.Object, replicasPath); fields.IsScalar(live) && live != cmp.Or(fields.Value(c.Desired.Object, replicasPath), any(int64(1))) {
		return true
	}
	return slices.ContainsFunc(manifest.Maps(c.Live.Object, "metadata", "managedFields"), func(entry map[string]any) bool { return entry["subresource"] == "scale" })
}

// replicasField returns the field that the scale subresource writes. A CRD may put it anywhere.
func (f *Factory) replicasField(ctx context.Context, c *Change) (string, error) {
	crd, err := f.crd(ctx, c)
	return cmp.Or(manifest.Versions(crd)[c.Desired.GroupVersionKind().Version].ReplicasField, replicasPath.String()), err
}

// hasStopped reports whether a deploy has set the count to zero. An autoscaler leaves such a workload
// alone, so only a manifest can start it again.
func (f *Factory) hasStopped(c *Change, replicas fieldpath.Path) bool {
	if fields.Value(c.Live.Object, replicas) != int64(0) {
		return false
	}
	entries, _ := fields.Decode(c.Live) // The mode reports an entry that cannot be read.
	owners := entries.Owning(replicas)
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(e fields.Entry) bool { return !f.isOurs(e) && !e.ByDeployTool() })
}

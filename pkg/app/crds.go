package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// The CRDs in a chart's crds/ folders are shared with the rest of the cluster:
// other releases bring the same ones, and their objects depend on them.

// keepChartCRDs marks them so that they are never deleted.
func keepChartCRDs(rendered source.Rendered) {
	for _, o := range rendered.Objects {
		if rendered.Release.HasCRD(o) {
			manifest.SetAnnotation(o, names.DeleteStrategy, string(diff.Orphan))
		}
	}
}

// leaveOthersCRDs takes those that another app holds out of the input, and says so.
func leaveOthersCRDs(ctx context.Context, sc *scope, input prepared) (_ prepared, remarks []string, _ error) {
	crds := slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool {
		return !sc.release.HasCRD(o) || sc.live.objects[o.Key()] != nil
	})
	live, _, err := findLive(ctx, sc, crds)
	if err != nil {
		return input, nil, err
	}
	owner := ownership(sc)
	input.objects = slices.DeleteFunc(slices.Clone(input.objects), func(o *resources.Object) bool {
		existing := live[o.Key()]
		if existing == nil || owner.Owns(existing) || manifest.Label(existing, names.AppLabel) == "" || owner.MayAdopt(existing) {
			return false
		}
		holder := "another app"
		// The holder's name is only for the remark.
		apps, _ := sc.apps()
		if record := apps.WithLabel(names.AppLabel, manifest.Label(existing, names.AppLabel)); record != nil {
			holder = fmt.Sprintf("app '%s' (namespace: %s)", record.Name(), record.Namespace())
		}
		remarks = append(remarks, fmt.Sprintf("CRD %s belongs to %s, and is left alone", o.GetName(), holder))
		return true
	})
	return input, remarks, nil
}

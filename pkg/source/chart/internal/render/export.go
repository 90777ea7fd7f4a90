package render

import (
	"cmp"
	"context"
	"time"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// ForHelm renders a release's chart as it was deployed, and as Helm would for its next upgrade.
// It also returns the chart as Helm records it, with its dependencies' conditions applied.
func ForHelm(ctx context.Context, c *Chart, target source.Target, release *chartstate.Release) (renders source.HelmRenders, _ *helmchart.Chart, _ error) {
	in := Input{Chart: c, ReuseValues: true}
	r, err := in.newRenderer(ctx, target, Values{Given: release.Values, Decrypted: release.Decrypted}, release)
	if err != nil {
		return renders, nil, err
	}
	recorded := copyChart(r.chart)
	instrument(r.chart)
	next := pass{values: release.Values, revision: target.Revision, time: time.Now()}
	for i := 0; i < len(renders.Next) && renders.NextErr == nil; i++ {
		renders.Next[i], renders.NextErr = r.objectsOf(ctx, next)
	}
	renders.Checksums = correctedChecksums(renders.Next[0], release.Checksums)
	same, _ := r.renderAsLast(ctx, release, release.Values, true) // the render below gives the error
	if renders.Changed = same == nil; same != nil {
		renders.Deployed = same.Objects
	} else if renders.Deployed, err = r.objectsOf(ctx, asRendered(release, release.Values, release.Calls)); renders.NextErr == nil {
		err = nil
	}
	return renders, recorded, cmp.Or(context.Cause(ctx), err)
}

func (r *renderer) objectsOf(ctx context.Context, p pass) ([]*resources.Object, error) {
	out, err := r.render(ctx, p)
	if err != nil {
		return nil, err
	}
	return out.objects, nil
}

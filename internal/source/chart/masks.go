package chart

import (
	"context"
	"fmt"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/source"
)

// maskDependents adds to what a render masks the fields that depend on a decrypted or looked-up value.
// The release records them, so a deploy that changes nothing renders no more for them.
func (r *renderer) maskDependents(ctx context.Context, rendered *source.Rendered, last *source.Release) error {
	release := rendered.Release
	input := digest.Of(release.Digest, release.Notes, fmt.Sprint(r.values.decrypted))
	if last != nil && last.Masks.Input == input {
		release.Masks = last.Masks
	} else {
		values, err := r.findDependents(ctx, rendered)
		if err != nil {
			return err
		}
		release.Masks = source.Masks{Input: input, Values: slices.Concat(release.Masks.Values, values)}
	}
	rendered.Secrets = redact.WithTraced(rendered.Secrets, release.Masks.Values)
	return nil
}

// findDependents renders with other values in place of the secret ones, and compares.
func (r *renderer) findDependents(ctx context.Context, rendered *source.Rendered) ([]redact.Value, error) {
	live, lookedUp := r.live.withOtherSecrets()
	secrets := slices.Concat(r.values.decrypted, lookedUp)
	if len(secrets) == 0 {
		return nil, nil
	}
	vary := redact.VaryGiven(r.values.decrypted)
	other, values := *r, vary(r.values.values)
	other.live, other.chart = live, copyChart(r.chart)
	eachChart(other.chart, func(c *helmchart.Chart) { c.Values = vary(c.Values) })
	public := redact.NewPublic(secrets, func() []any {
		input := []any{values, r.target.App, r.target.Namespace, int64(rendered.Release.Revision), "Helm"}
		eachChart(other.chart, func(c *helmchart.Chart) {
			input = append(input, c.Name(), c.Values)
			for _, file := range c.Raw {
				input = append(input, string(file.Data))
			}
		})
		return input
	})
	objects := append(slices.Clip(rendered.Objects), redact.NotesObject(rendered.Release.Notes))
	out, err := other.render(ctx, asRendered(rendered.Release, values, rendered.Release.Calls))
	if err != nil {
		// A chart may refuse the other values. Then only what is made of public words is shown.
		return public.Dependent(objects, nil), context.Cause(ctx)
	}
	others := append(slices.Clip(out.objects), redact.NotesObject(out.notes))
	return slices.Concat(public.Dependent(objects, others), public.Traced(rendered.Secrets, others)), nil
}

// eachChart visits a chart and all its subcharts.
func eachChart(c *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(c)
	for _, subchart := range c.Dependencies() {
		eachChart(subchart, visit)
	}
}

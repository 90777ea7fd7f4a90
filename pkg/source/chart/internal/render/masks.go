package render

import (
	"context"
	"fmt"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// maskDependents adds to what a render masks the fields that depend on a decrypted or looked-up value.
// The release records them, so a deploy that changes nothing renders no more for them.
func (r *renderer) maskDependents(ctx context.Context, rendered *source.Rendered, last *chartstate.Release) error {
	release := rendered.Release
	input := digest.Of(release.Digest, release.Notes, fmt.Sprint(r.values.Decrypted))
	if last != nil && last.Masks.Input == input {
		release.Masks = last.Masks
	} else {
		values, err := r.findDependents(ctx, rendered)
		if err != nil {
			return err
		}
		release.Masks = chartstate.Masks{Input: input, Values: slices.Concat(release.Masks.Values, values)}
	}
	rendered.Secrets = redact.WithTraced(rendered.Secrets, release.Masks.Values)
	return nil
}

// findDependents renders with other values in place of the secret ones, and compares.
func (r *renderer) findDependents(ctx context.Context, rendered *source.Rendered) ([]redact.Value, error) {
	live, lookedUp := r.live.withOtherSecrets()
	secrets := slices.Concat(r.values.Decrypted, lookedUp)
	if len(secrets) == 0 {
		return nil, nil
	}
	other := r.varied(r.values.vary)
	lengths := newLengths(secrets, r.values.vary)
	other.live, other.length = live, lengths.of
	public := redact.NewPublic(secrets, func() []any {
		input := []any{other.values.Given, r.target.App, r.target.Namespace, int64(rendered.Release.Revision), "Helm"}
		eachChart(other.chart, func(c *helmchart.Chart) {
			input = append(input, c.Name(), c.Values)
			for _, file := range c.Raw {
				input = append(input, string(file.Data))
			}
		})
		return input
	})
	objects := append(slices.Clip(rendered.Objects), redact.NotesObject(rendered.Release.Notes))
	others := other.renderLike(ctx, rendered.Release)
	values := slices.Concat(public.Dependent(objects, others), public.Traced(rendered.Secrets, others))
	if others != nil && lengths.asked {
		// A chart that refuses another length demands the one that the secret has.
		lengths.extra = 1
		if longer := other.renderLike(ctx, rendered.Release); longer != nil {
			values = append(values, public.Dependent(objects, longer)...)
		}
	}
	if slices.ContainsFunc(r.values.Decrypted, redact.Value.IsBoolean) {
		values = append(values, redact.DependentBooleans(objects, r.varied(redact.Negate).renderLike(ctx, rendered.Release))...)
	}
	return values, context.Cause(ctx)
}

func (v Values) vary(scalar any) any {
	if text, _ := scalar.(string); v.Others[text] != "" {
		return v.Others[text]
	}
	return redact.Vary(scalar)
}

// varied returns the renderer with others in place of the decrypted values.
func (r *renderer) varied(scalar func(any) any) *renderer {
	other, vary := *r, redact.VaryGiven(r.values.Decrypted, scalar)
	other.chart, other.values.Given = copyChart(r.chart), vary(r.values.Given)
	eachChart(other.chart, func(c *helmchart.Chart) { c.Values = vary(c.Values) })
	return &other
}

// renderLike returns the objects and the notes, or nil if the chart refuses the values. More is masked then.
func (r *renderer) renderLike(ctx context.Context, release *chartstate.Release) []*resources.Object {
	out, err := r.render(ctx, asRendered(release, r.values.Given, release.Calls))
	if err != nil {
		return nil
	}
	return append(slices.Clip(out.objects), redact.NotesObject(out.notes))
}

// eachChart visits a chart and all its subcharts.
func eachChart(c *helmchart.Chart, visit func(*helmchart.Chart)) {
	visit(c)
	for _, subchart := range c.Dependencies() {
		eachChart(subchart, visit)
	}
}

package render

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// Some charts do a part of their work only in an upgrade. The deploy after the install
// is one then, although its input is the same. Hooks alone are no reason for it.

// actsOnUpgrade reports whether p is an install whose objects an upgrade would change.
// A chart that refuses to be upgraded with these values has nothing more to do.
func (r *renderer) actsOnUpgrade(ctx context.Context, p pass, installed []*resources.Object) bool {
	p.lookups = nil
	acts, _, _ := r.tryUpgrade(ctx, p, installed)
	return acts
}

// mayActOnUpgrade asks the same ahead, for a render that gave out. Unless it is sure that the answer is no, the next deploy has to render.
func (r *renderer) mayActOnUpgrade(ctx context.Context, p pass, out *output) bool {
	p.lookups = out.answers.record(ctx, out.objects)
	for key, lookup := range p.lookups {
		p.lookups[key] = chartstate.Lookup{Answer: withStringDataEncoded(lookup.Manifest), Manifest: lookup.Manifest}
	}
	acts, queries, err := r.tryUpgrade(ctx, p, out.objects)
	isNew := func(q chartstate.Query) bool {
		return !slices.ContainsFunc(out.queries, func(made chartstate.Query) bool { made.Digest = q.Digest; return made == q })
	}
	return acts || err != nil || slices.ContainsFunc(queries, isNew)
}

// tryUpgrade renders an install as an upgrade, and returns whether that makes a difference, and its lookups.
func (r *renderer) tryUpgrade(ctx context.Context, p pass, installed []*resources.Object) (acts bool, _ []chartstate.Query, _ error) {
	if !p.install || r.target.Last == nil || !r.reads().install {
		return false, nil, nil
	}
	p.install = false
	upgrade, err := r.render(ctx, p)
	if err != nil {
		return false, nil, err
	}
	upgraded := digestOf(upgrade.objects, true)
	if upgraded == digestOf(installed, true) {
		return false, upgrade.queries, nil
	}
	// The difference may only come from the lookups, which now find the chart's own objects.
	maps.Copy(upgrade.calls, p.calls)
	p.install, p.calls = true, upgrade.calls
	install, err := r.render(ctx, p)
	return err == nil && digestOf(install.objects, true) != upgraded, upgrade.queries, err
}

// releaseReads says what templates may read of .Release. whole means that they print it, or pass it on.
type releaseReads struct{ install, revision, whole bool }

// findReleaseReads searches the templates, and all texts that tpl could make one of.
func (r *renderer) findReleaseReads() (reads releaseReads) {
	search := func(text []byte) {
		has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
		reads.install = reads.install || has("IsInstall") || has("IsUpgrade")
		reads.revision = reads.revision || has("Release.Revision")
		reads.whole = reads.whole || has(`Release"`) || wholeRelease.Match(text)
	}
	values := []any{r.values.Given}
	eachChart(r.chart, func(c *helmchart.Chart) {
		values = append(values, c.Values)
		for _, file := range slices.Concat(c.Templates, c.Files) {
			search(file.Data)
		}
	})
	manifest.EachString(values, func(text string) { search([]byte(text)) })
	return reads
}

var wholeRelease = regexp.MustCompile(`\.Release[^.\w]`)

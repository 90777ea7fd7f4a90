package render

import (
	"bytes"
	"context"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
)

// Some charts do a part of their work only in an upgrade. The deploy after the install
// is one then, although its input is the same. Hooks alone are no reason for it.

// actsOnUpgrade reports whether p is an install that would give other objects as an upgrade.
// A chart that refuses to be upgraded with these values has nothing more to do.
func (r *renderer) actsOnUpgrade(ctx context.Context, p pass) bool {
	if !r.tellsInstall(p) {
		return false
	}
	p.lookups = nil
	install, err := r.render(ctx, p)
	if err != nil {
		return false
	}
	p.install, p.calls = false, install.calls
	upgrade, err := r.render(ctx, p)
	return err == nil && digestOf(install.objects, true) != digestOf(upgrade.objects, true)
}

// mayActOnUpgrade asks the same ahead, for an install that gave out. Unless it is sure that the answer is no, the next deploy has to render.
func (r *renderer) mayActOnUpgrade(ctx context.Context, p pass, out *output) bool {
	if !r.tellsInstall(p) {
		return false
	}
	install, err := out, error(nil)
	if p.lookups = out.answers.record(ctx, out.objects); len(p.lookups) > 0 {
		for key, lookup := range p.lookups {
			p.lookups[key] = chartstate.Lookup{Answer: withStringDataEncoded(lookup.Manifest), Manifest: lookup.Manifest}
		}
		if install, err = r.render(ctx, p); err != nil {
			return true
		}
	}
	p.install, p.calls = false, install.calls
	upgrade, err := r.render(ctx, p)
	if err != nil {
		return true
	}
	isNew := func(q chartstate.Query) bool { return !slices.Contains(install.queries, q) }
	return digestOf(install.objects, true) != digestOf(upgrade.objects, true) || slices.ContainsFunc(upgrade.queries, isNew)
}

func (r *renderer) tellsInstall(p pass) bool {
	return p.install && r.target.Last != nil && (r.mentions("IsUpgrade") || r.mentions("IsInstall"))
}

// mentions reports whether a word is in any template, or in any text that tpl could make one of.
func (r *renderer) mentions(word string) (found bool) {
	search := func(text string) { found = found || strings.Contains(text, word) }
	manifest.EachString(r.values.Given, search)
	eachChart(r.chart, func(c *helmchart.Chart) {
		manifest.EachString(c.Values, search)
		for _, file := range slices.Concat(c.Templates, c.Files) {
			found = found || bytes.Contains(file.Data, []byte(word))
		}
	})
	return found
}

package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest/digest"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/generated"
)

// Once random values and the time are replayed, what the templates print follows from
// the chart, the values, the capabilities and the lookups. While all of those are as
// recorded, the recorded text is used and no template runs.

// reuseOutput returns the last release's objects, or nil if the chart has to be rendered.
// A failure here only means that: the render reports it.
func (r *renderer) reuseOutput(ctx context.Context, last *chartstate.Release) *source.Rendered {
	if last.Output == nil || r.target.Retry || r.target.AlwaysRender ||
		last.Output.Input != r.inputDigest(r.values.Given) || generated.Expiring(last, time.Now()) {
		return nil
	}
	answers := r.live.answers(last.Lookups)
	if !answers.repeat(ctx, last.Output.Queries) {
		return nil
	}
	if altered, err := r.live.alteredByOthers(ctx, last.Lookups); err != nil || len(altered) > 0 {
		return nil
	}
	objects, known := r.recordedObjects(ctx, last)
	if !known {
		return nil
	}
	release := *last
	release.Chart, release.Decrypted, release.CRDs = r.origin, r.values.Decrypted, nil
	release.Generated, release.Regenerate = unchanged(last).Generated, chartstate.Regenerate{}
	return &source.Rendered{Objects: objects, Release: &release, Secrets: answers.printedSecrets(last.Output.Files, last.Notes, last.Calls)}
}

// recordedObjects returns a release's objects, if its recorded text gives them.
func (r *renderer) recordedObjects(ctx context.Context, release *chartstate.Release) (_ []*resources.Object, known bool) {
	if release.Output == nil {
		return nil, false
	}
	objects, err := chartstate.ParseFiles(ctx, release.Output.Files, r.folder)
	keepChecksums(objects, release.Checksums)
	return objects, err == nil && digestOf(objects, false) == release.Digest
}

func (r *renderer) inputDigest(values map[string]any) string {
	capabilities, _ := json.Marshal(r.capabilities) // texts only
	return digest.Of(digest.Program(), r.files, r.chart.Values, values, string(capabilities), r.target.App, r.target.Namespace, r.skipSchema)
}

// digestFiles fingerprints all files of a chart and its subcharts, the fetched ones too.
func digestFiles(c *helmchart.Chart) string {
	hash := sha256.New()
	for _, file := range c.Raw {
		// Helm gives what is in charts/ to the subcharts, but for provenance files.
		if !strings.HasPrefix(file.Name, "charts/") || path.Ext(file.Name) == ".prov" {
			fmt.Fprintf(hash, "%q %d\n", file.Name, len(file.Data))
			hash.Write(file.Data)
		}
	}
	var subcharts []string
	for _, subchart := range c.Dependencies() {
		subcharts = append(subcharts, digestFiles(subchart))
	}
	slices.Sort(subcharts)
	return digest.Of(string(hash.Sum(nil)), subcharts)
}

package chart_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart"
)

// files holds a chart's files by path.
type files map[string]string

func chartFile(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

// configMap is the template of a ConfigMap with data in YAML's flow style.
func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata: { " + data + " }\n"
}

// write makes a chart's folder. Its Chart.yaml may be left out.
func (f files) write(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	all := files{"Chart.yaml": chartFile("shop", "1.0.0")}
	maps.Copy(all, f)
	for name, text := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

func (f files) pack(t *testing.T, prefix string) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o600, Size: int64(len(f[name]))}))
		_, err := archive.Write([]byte(f[name]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return out.Bytes()
}

// app stands in for an app's state, without a cluster.
type app struct {
	t        *testing.T
	revision int
	always   bool
	last     *chartstate.Release
	deployed []*resources.Object
	warnings []string
}

func (a *app) try(s *chart.Source) (*source.Rendered, error) {
	warn := func(warning string) { a.warnings = append(a.warnings, warning) }
	return s.Render(a.t.Context(), source.Target{App: "web", Namespace: "shop", Warn: warn, Deploy: chartstate.Deploy{
		Revision: a.revision + 1, Install: a.revision == 0, AlwaysRender: a.always,
		Last:     func() (*chartstate.Release, error) { return a.last, nil },
		Deployed: func() ([]*resources.Object, error) { return a.deployed, nil },
	}})
}

// deploy renders and keeps the release, as JSON like the real store.
func (a *app) deploy(s *chart.Source) result {
	a.t.Helper()
	rendered, err := a.try(s)
	require.NoError(a.t, err)
	a.last, err = chartstate.DecodeRelease(rendered.Release.Encode())
	require.NoError(a.t, err)
	a.revision, a.deployed = rendered.Release.Revision, rendered.Objects
	return result{rendered}
}

type result struct{ *source.Rendered }

func (r result) names() (names []string) {
	for _, o := range r.Objects {
		names = append(names, o.GetName())
	}
	return names
}

func (r result) data(name string) map[string]any {
	return manifest.Map(r.Objects[slices.Index(r.names(), name)].Object, "data")
}

func render(t *testing.T, s *chart.Source) result {
	t.Helper()
	return (&app{t: t}).deploy(s)
}

func failure(t *testing.T, s *chart.Source) string {
	t.Helper()
	_, err := (&app{t: t}).try(s)
	require.Error(t, err)
	return err.Error()
}

func with(folder string, set ...string) *chart.Source {
	return &chart.Source{Ref: folder, Values: chart.Values{Set: set}}
}

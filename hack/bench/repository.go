package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

const (
	indexBytes       = 5_200_000
	versionsPerChart = 100
)

// repository serves one chart on loopback.
type repository struct {
	*httptest.Server
	chart, version string
}

// serveChart packages a chart's folder, and lists it in an index that is as large as that of a busy repository.
func (b *bench) serveChart(ctx context.Context, chart string) (*repository, error) {
	dir := filepath.Join(b.work, "repository")
	if err := execute(ctx, "helm", "package", chart, "--destination", dir); err != nil {
		return nil, err
	}
	if err := execute(ctx, "helm", "repo", "index", dir); err != nil {
		return nil, err
	}
	r := &repository{}
	if err := r.fillIndex(filepath.Join(dir, "index.yaml")); err != nil {
		return nil, err
	}
	r.Server = httptest.NewServer(http.FileServer(http.Dir(dir)))
	return r, nil
}

// fillIndex adds older versions, and other charts, to an index of one entry.
func (r *repository) fillIndex(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var index struct {
		APIVersion string                      `json:"apiVersion"`
		Entries    map[string][]map[string]any `json:"entries"`
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return err
	}
	for r.chart = range index.Entries {
		r.version = fmt.Sprint(index.Entries[r.chart][0]["version"])
	}
	entryText, err := yaml.Marshal(map[string]any{"": index.Entries})
	if err != nil {
		return err
	}
	for i := range indexBytes / len(entryText) {
		entry := maps.Clone(index.Entries[r.chart][0])
		name := r.chart
		if i >= versionsPerChart {
			name = fmt.Sprintf("other-%d", i/versionsPerChart)
		}
		entry["name"], entry["version"] = name, fmt.Sprintf("0.0.%d", i%versionsPerChart)
		index.Entries[name] = append(index.Entries[name], entry)
	}
	if text, err = yaml.Marshal(index); err != nil {
		return err
	}
	return writeFile(path, text)
}

package resources

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deployer/deployer/pkg/option"
)

const chartFile = "Chart.yaml"

// otherToolsInput returns one line for each chart or kustomization that failed to
// load as plain manifests. Their parse errors would fill a page and not say why.
func otherToolsInput(documents []*document, results []parsed) error {
	var hints []string
	for i, d := range documents {
		// A file that could not be read has a better error.
		if len(results[i].errs) == 0 || d.err != nil || d.file == stdinName {
			continue
		}
		if hint := hintFor(d); hint != "" && !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	if len(hints) == 0 {
		return nil
	}
	return errors.New(strings.Join(hints, "\n"))
}

func hintFor(d *document) string {
	name := filepath.Base(d.file)
	switch {
	case name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization":
		return fmt.Sprintf("%s is a kustomization, not plain manifests; give it with %s instead of %s", filepath.Dir(d.file), option.Kustomization, option.Paths)
	case strings.HasSuffix(name, ".tgz"):
		return fmt.Sprintf("%s is a package, not plain manifests; give a Helm chart with %s instead of %s", d.file, option.Chart, option.Paths)
	}
	// A mistake in a plain manifest that happens to lie in a chart is reported as such.
	if chart := chartOf(d.file); chart != "" && (name == chartFile || name == "values.yaml" || bytes.Contains(d.text, []byte("{{"))) {
		return fmt.Sprintf("%s is a Helm chart, not plain manifests; give it with %s instead of %s", chart, option.Chart, option.Paths)
	}
	return ""
}

// chartOf returns the folder of the outermost chart that a file lies in, or nothing.
func chartOf(path string) (chart string) {
	for folder := filepath.Dir(path); folder != path; path, folder = folder, filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, chartFile)); err == nil {
			chart = folder
		}
	}
	return chart
}

package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
)

// Chart is a chart with all its dependencies.
type Chart struct {
	*helmchart.Chart
	// folder is empty for a package.
	folder   string
	Warnings []string
	Pins     []fetch.Pin
	// files is a fingerprint of them all.
	files string
}

// Load fetches a chart, and checks that it can be installed.
func Load(ctx context.Context, f fetch.Client, request fetch.Request) (*Chart, error) {
	c, err := f.Chart(ctx, request)
	if err != nil {
		return nil, err
	}
	switch metadata := c.Metadata; {
	case metadata.APIVersion != helmchart.APIVersionV1 && metadata.APIVersion != helmchart.APIVersionV2:
		return nil, fmt.Errorf("its apiVersion is %s, and only v1 and v2 are supported", metadata.APIVersion)
	case metadata.Type == "library":
		return nil, errors.New("a library chart cannot be deployed")
	case countSubcharts(c.Chart) > maxSubcharts:
		return nil, fmt.Errorf("with each alias counted, it has more than the limit of %d subcharts", maxSubcharts)
	case metadata.Deprecated:
		c.Warnings = append(c.Warnings, fmt.Sprintf("chart %s is deprecated", metadata.Name))
	}
	for _, template := range c.Templates {
		if bytes.HasPrefix(template.Data, []byte("\xff\xfe")) || bytes.HasPrefix(template.Data, []byte("\xfe\xff")) {
			return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8", template.Name)
		}
	}
	return &Chart{Chart: c.Chart, folder: c.Folder, Warnings: c.Warnings, Pins: c.Pins, files: digestFiles(c.Chart)}, nil
}

const maxSubcharts = 2000

// countSubcharts counts one for each alias, since Helm copies it for each. It stops just past the limit.
func countSubcharts(c *helmchart.Chart) (count int) {
	for _, subchart := range c.Dependencies() {
		aliases := 0
		for _, wanted := range c.Metadata.Dependencies {
			if wanted.Name == subchart.Name() {
				aliases++
			}
		}
		count += max(aliases, 1) * (1 + countSubcharts(subchart))
	}
	return min(count, maxSubcharts+1)
}

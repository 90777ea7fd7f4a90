// Package source turns input into manifests. It loads plain files itself, and the packages below it render
// charts and kustomizations. It links neither Helm nor Kustomize.
package source

import (
	"context"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// Source turns its input into manifests. Render never writes to the cluster.
// It may be called several times, and for several targets at once.
//
// A Source that wraps another hands its Target on whole, and returns the other's Rendered with
// changed Objects. A chart's passwords and the masks of secret values travel in those two.
type Source interface {
	Render(ctx context.Context, target Target) (*Rendered, error)
}

// Target is the app that a source renders for.
type Target struct {
	App, Namespace string
	// Warn hears of likely mistakes in the input. It must not be nil.
	Warn func(string)

	// Deploy is for deployer's own packages.
	chartstate.Deploy
}

// Rendered is what a source made. The caller may change its objects.
type Rendered struct {
	Objects []*resources.Object
	// Paths are the local files and folders that were the input, for finding their git commit.
	Paths []string
	// Remarks are shown with the plan.
	Remarks []string

	// Secrets, the values to mask, and Release, the record of a chart's render, are for deployer's own packages.
	Secrets []redact.Value
	Release *chartstate.Release
}

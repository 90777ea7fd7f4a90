// Package source is what package app knows of charts, kustomizations and other
// input that has to be rendered. It links none of their libraries.
package source

import (
	"context"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// Source turns its input into manifests. Render never writes to the cluster.
// It may be called several times, and for several targets at once.
type Source interface {
	Render(ctx context.Context, target Target) (*Rendered, error)
}

// ChartSource is a Source that renders a chart.
type ChartSource interface {
	Source
	// Preload starts on the input before the app's state is known.
	Preload(ctx context.Context)
}

// Target is the app that a source renders for.
type Target struct {
	App, Namespace string
	// Cluster is nil for a render without one.
	Cluster *cluster.Client
	// CRDs will be in the cluster by the time that the app is deployed.
	CRDs []*resources.Object
	// Foresee, if set, is given what each lookup finds in the cluster, and returns what it will find by that time.
	Foresee func(ref cluster.Ref, live []*resources.Object) []*resources.Object

	// Revision is the number that this deploy gets if it changes something.
	Revision int
	// Install means that no deploy of the app has succeeded yet.
	Install bool
	// Retry means that the last deploy failed.
	Retry bool
	// AlwaysRender forbids using the output that the last deploy stored.
	AlwaysRender bool
	// Last returns what the last deploy of a chart stored, or nil. Nil itself stands for a new app.
	Last func() (*Release, error)
	// Deployed, if set, returns the manifests of the last successful revision, in their namespaces.
	Deployed func() ([]*resources.Object, error)

	// Warn hears of likely mistakes in the input. It is never nil.
	Warn func(string)
}

// IsAppState recognises records and revisions. They change with every deploy, so no lookup lists them.
func IsAppState(o *resources.Object) bool {
	for label := range o.GetLabels() {
		if label == "deployer/app" || strings.HasPrefix(label, names.IsAppLabel) {
			return true
		}
	}
	return false
}

// Rendered is what a source made. The caller may change its objects.
type Rendered struct {
	Objects []*resources.Object
	// Secrets are values to mask wherever they land.
	Secrets []redact.Value
	// Paths are the local files and folders that were the input, for finding their git commit.
	Paths []string
	// Remarks are shown with the plan.
	Remarks []string
	// Release is nil unless a chart was rendered.
	Release *Release
}

package source

import (
	"context"
	"time"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// HelmRelease is a release as Helm recorded it. Package chart reads it, and package app imports it.
type HelmRelease struct {
	// Namespace is that of its objects. Its records may lie in another, as with Flux.
	Name, Namespace string
	// Revisions are oldest first, and there is at least one.
	Revisions []HelmRevision
}

// Newest returns the revision that Helm made last.
func (r *HelmRelease) Newest() HelmRevision { return r.Revisions[len(r.Revisions)-1] }

// HelmRevision is one install, upgrade or rollback by Helm.
type HelmRevision struct {
	Number int
	Time   time.Time
	// Chart is the chart's name and version.
	Chart string
	// Status is Helm's word, such as deployed, superseded, failed or pending-upgrade.
	Status, Description string
	// Objects are the manifests with the hooks.
	Objects []*resources.Object
	// Record is the Secret or ConfigMap that holds the revision.
	Record *resources.Object

	// The rest is for deployer's own packages.
	Release *chartstate.Release
	// RandomFields finds the fields that the chart fills at random, as far as the record tells. It may be nil.
	RandomFields func() []redact.Value
}

// HelmExporter does the part of an export that needs Helm's code. A *chart.Source is one.
type HelmExporter interface {
	// ForHelm finds the chart of a release again. records are those that Helm has had of the app.
	ForHelm(ctx context.Context, target Target, release *chartstate.Release, records []*resources.Object) (*HelmChart, error)
}

// HelmChart is an app's chart on its way to Helm. It is for deployer's own packages.
type HelmChart struct {
	HelmRenders
	// Records returns Helm's Secrets or ConfigMaps for the app's revisions, newest first.
	Records func(revisions []HelmRevision, serverSide bool) ([]*resources.Object, error)
}

// HelmRenders are what a chart gives with the app's values, before any patch.
type HelmRenders struct {
	Deployed []*resources.Object
	// Changed means that Deployed is not what the chart gave at the last deploy, as when it was edited since.
	Changed bool
	// Next is Helm's next upgrade, rendered twice to show what is random, unless NextErr says why not.
	Next    [2][]*resources.Object
	NextErr error
	// Checksums maps each that the app has kept from Helm's install to the one that Helm's upgrades give.
	Checksums map[string]string
}

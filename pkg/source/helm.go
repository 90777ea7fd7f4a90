package source

import (
	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

// HelmRelease is a release as Helm recorded it. Package chart reads it, and package app imports it.
type HelmRelease struct {
	Name, Namespace string
	// Revisions are oldest first, and there is at least one.
	Revisions []HelmRevision
}

// Newest returns the revision that Helm made last.
func (r *HelmRelease) Newest() HelmRevision { return r.Revisions[len(r.Revisions)-1] }

// HelmRevision is one install, upgrade or rollback by Helm.
type HelmRevision struct {
	Number int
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

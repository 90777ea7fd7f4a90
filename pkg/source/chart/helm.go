package chart

import (
	"context"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/helmrecord"
)

// HelmReleases reads the releases that Helm keeps in Secrets or ConfigMaps,
// sorted by namespace and name. An empty namespace or name means all. Those
// that were uninstalled are left out.
func HelmReleases(ctx context.Context, conn *connection.Connection, namespace, name string) ([]*source.HelmRelease, error) {
	return helmrecord.Releases(ctx, (*cluster.Client)(conn), namespace, name)
}

// RemoveHelmRecords makes Helm forget a release. Its objects stay. The oldest record goes
// first, so that the newest is still the current one if this is cut short.
func RemoveHelmRecords(ctx context.Context, conn *connection.Connection, release *source.HelmRelease) error {
	for _, revision := range release.Revisions {
		if _, err := (*cluster.Client)(conn).Delete(ctx, revision.Record); err != nil {
			return revision.Record.Errorf("%w", err)
		}
	}
	return nil
}

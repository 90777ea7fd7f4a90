package chart

import (
	"cmp"
	"context"
	"slices"

	helmstatus "helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
)

// HelmReleases reads the releases that Helm keeps in Secrets or ConfigMaps, and those that an import has set aside,
// sorted by their records' namespace and name. An empty namespace or name means all. Those that were uninstalled are left out.
func HelmReleases(ctx context.Context, conn *connection.Connection, namespace, name string) ([]*source.HelmRelease, error) {
	records, err := helmstore.Release{Namespace: namespace, Name: name}.List(ctx, (*cluster.Client)(conn), false)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(records, func(a, b *resources.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(helmstore.ReleaseOf(a).Name, helmstore.ReleaseOf(b).Name))
	})
	groups := lists.GroupBy(records, helmstore.ReleaseOf)
	releases := make([]*source.HelmRelease, len(groups))
	err = cluster.Each(groups, func(i int, records []*resources.Object) (err error) {
		releases[i], err = readRelease(ctx, records)
		return err
	})
	return slices.DeleteFunc(releases, func(r *source.HelmRelease) bool { return r == nil }), err
}

func readRelease(ctx context.Context, records []*resources.Object) (*source.HelmRelease, error) {
	stored, err := decodeRecords(records)
	if err != nil {
		return nil, err
	}
	newest := stored[len(stored)-1]
	if newest.Info.Status == helmstatus.StatusUninstalled {
		return nil, nil
	}
	release := &source.HelmRelease{Name: helmstore.ReleaseOf(newest.record).Name, Namespace: newest.Namespace}
	for _, r := range stored {
		revision, err := render.Imported(ctx, r.Release, r.record)
		if err != nil {
			return nil, r.record.Errorf("%w", err)
		}
		release.Revisions = append(release.Revisions, revision)
	}
	return release, nil
}

// storedRevision is what a record holds.
type storedRevision struct {
	*helmrelease.Release
	record *resources.Object
}

// decodeRecords returns the oldest first. A release that Helm has installed anew counts from 1 again.
func decodeRecords(records []*resources.Object) (stored []storedRevision, _ error) {
	for _, record := range records {
		r := storedRevision{&helmrelease.Release{}, record}
		err := helmstore.Decode(record, r.Release)
		if err == nil && (r.Version < 1 || r.Info == nil || r.Chart == nil || r.Chart.Metadata == nil) {
			err = helmstore.ErrDamaged
		}
		if err != nil {
			return nil, record.Errorf("%w", err)
		}
		r.Namespace = cmp.Or(r.Namespace, record.GetNamespace())
		stored = append(stored, r)
	}
	slices.SortStableFunc(stored, func(a, b storedRevision) int {
		return cmp.Or(a.Info.FirstDeployed.Compare(b.Info.FirstDeployed), cmp.Compare(a.Version, b.Version))
	})
	return stored, nil
}

// RemoveHelmRecords deletes the records of a release for good. Its objects stay. The oldest record goes
// first, so that the newest is still the current one if this is cut short.
func RemoveHelmRecords(ctx context.Context, conn *connection.Connection, release *source.HelmRelease) error {
	for _, revision := range release.Revisions {
		if _, err := (*cluster.Client)(conn).Delete(ctx, revision.Record); err != nil {
			return revision.Record.Errorf("%w", err)
		}
	}
	return nil
}

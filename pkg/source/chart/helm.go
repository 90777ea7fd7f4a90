package chart

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	helmstatus "helm.sh/helm/v4/pkg/release/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
	"github.com/deployer/deployer/pkg/source/chart/internal/render"
)

// HelmReleases reads the releases that Helm keeps in Secrets or ConfigMaps,
// sorted by namespace and name. An empty namespace or name means all. Those
// that were uninstalled are left out.
func HelmReleases(ctx context.Context, conn *connection.Connection, namespace, name string) ([]*source.HelmRelease, error) {
	wanted := labels.Set{"owner": "helm"}
	if name != "" {
		wanted["name"] = name
	}
	selector, err := labels.ValidatedSelectorFromSet(wanted)
	if err != nil {
		return nil, fmt.Errorf("%q cannot be the name of a Helm release", name)
	}
	records := map[string][]*resources.Object{}
	for _, kind := range []schema.GroupVersionKind{cluster.Secrets, cluster.ConfigMaps} {
		list, err := (*cluster.Client)(conn).List(ctx, cluster.Query{Kind: kind, Namespace: namespace, Labels: selector.String()})
		if err != nil {
			return nil, fmt.Errorf("reading Helm's records: %w", err)
		}
		for _, record := range list.Items {
			if manifest.String(record.Object, "data", "release") != "" {
				key := record.GetNamespace() + " " + manifest.Label(record, "name")
				records[key] = append(records[key], record)
			}
		}
	}
	releases := make([]*source.HelmRelease, len(records))
	err = cluster.Each(slices.Sorted(maps.Keys(records)), func(i int, key string) (err error) {
		releases[i], err = readRelease(ctx, records[key])
		return err
	})
	return slices.DeleteFunc(releases, func(r *source.HelmRelease) bool { return r == nil }), err
}

func readRelease(ctx context.Context, records []*resources.Object) (*source.HelmRelease, error) {
	release := &source.HelmRelease{Name: manifest.Label(records[0], "name"), Namespace: records[0].GetNamespace()}
	for _, record := range records {
		var revision source.HelmRevision
		stored, err := decodeRecord(record)
		if err == nil {
			revision, err = render.Imported(ctx, stored, record)
		}
		if err != nil {
			return nil, record.Errorf("%w", err)
		}
		release.Revisions = append(release.Revisions, revision)
	}
	slices.SortFunc(release.Revisions, func(a, b source.HelmRevision) int { return cmp.Compare(a.Number, b.Number) })
	if release.Newest().Status == helmstatus.StatusUninstalled.String() {
		return nil, nil
	}
	return release, nil
}

// The decoder's own error could quote a value.
var errDamagedRecord = errors.New("this record of Helm's is damaged; delete it to import the release without that revision")

// decodeRecord undoes base64, gzip and JSON.
func decodeRecord(record *resources.Object) (*helmrelease.Release, error) {
	text := manifest.String(record.Object, "data", "release")
	if manifest.Kind(record) == manifest.Secret {
		text = redact.SecretData(record)["release"]
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, errDamagedRecord
	}
	var content io.Reader = bytes.NewReader(data)
	if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		content = unzipped
	}
	var stored helmrelease.Release
	if data, err = fetch.ReadAll(content); errors.Is(err, fetch.ErrTooLarge) {
		return nil, fetch.ErrUnpacksBig
	}
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version < 1 || stored.Info == nil || stored.Chart == nil || stored.Chart.Metadata == nil {
		return nil, errDamagedRecord
	}
	return &stored, nil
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

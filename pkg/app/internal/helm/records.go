package helm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/refusal"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// ListVisible returns the metadata of the records that Helm sees of a release, or without a name of its namespace. The plans
// of a batch share one list of the cluster, or one for each namespace if the user may not have that.
func ListVisible(ctx context.Context, client *cluster.Client, release helmstore.Release) ([]*resources.Object, error) {
	list := func(listed helmstore.Release) ([]*resources.Object, error) {
		return cluster.Once(client, listed, func() ([]*resources.Object, error) { return listed.List(ctx, client, true) })
	}
	if client.Batch() == nil {
		all, err := list(release)
		return helmstore.Visible(all), err
	}
	all, err := list(helmstore.Release{})
	if cluster.IsDenied(err) {
		all, err = list(helmstore.Release{Namespace: release.Namespace})
	}
	return slices.DeleteFunc(helmstore.Visible(all), func(o *resources.Object) bool {
		return o.GetNamespace() != release.Namespace || release.Name != "" && helmstore.ReleaseOf(o) != release
	}), err
}

// exportedLabel is on the records of a release that has another name than the app that it was. Helm hands it on to
// later revisions. Its value is a fingerprint, since an app's name may be too long for a label.
const exportedLabel = "deployer/exported-app"

func appFingerprint(app string) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(app))) }

// MarkExported notes in Helm's records which app they come from.
func MarkExported(records []*resources.Object, app string) {
	for _, record := range records {
		labels := manifest.Map(record.Object, "metadata", "labels")
		if labels[exportedLabel] = appFingerprint(app); helmstore.ReleaseOf(record).Name == app {
			delete(labels, exportedLabel)
		}
	}
}

// ExportedAs returns the name of the installed release that an app of another name has become, or nothing.
func ExportedAs(visible []*resources.Object, app string) string {
	for _, records := range lists.GroupBy(visible, helmstore.ReleaseOf) {
		marked := slices.ContainsFunc(records, func(o *resources.Object) bool { return manifest.Label(o, exportedLabel) == appFingerprint(app) })
		if newest := records[len(records)-1]; marked && manifest.Label(newest, "status") != "uninstalled" {
			return helmstore.ReleaseOf(newest).Name
		}
	}
	return ""
}

// Current is the newest revision that Helm sees of a release.
type Current struct {
	Name, Namespace, Manifest string
	Version                   int
	Info                      struct {
		Status string
		Time   time.Time `json:"last_deployed"`
	}
}

// ReadCurrent reads it from the last of the records.
func ReadCurrent(ctx context.Context, client *cluster.Client, records []*resources.Object) (c Current, _ error) {
	listed := records[len(records)-1]
	record, err := client.Get(ctx, cluster.RefTo(listed))
	if record != nil {
		err = helmstore.Decode(record, &c)
	}
	if err != nil {
		return c, listed.Errorf("%w", err)
	}
	return c, nil
}

// Shares reports whether the revision names one of the objects.
func (c Current) Shares(ctx context.Context, kinds *cluster.Kinds, live map[resources.Key]*resources.Object) bool {
	objects, _ := chartstate.Parse(ctx, "", c.Manifest) // those that are in order are enough to tell
	release := &source.HelmRelease{Revisions: []source.HelmRevision{{Objects: objects}}}
	return Import{HelmRelease: release, Kinds: kinds, AppNamespace: c.Namespace}.Shares(live)
}

// Check refuses to set the revision aside while the app lacks its values.
func (c Current) Check(past Past, recordNamespace string) (remark string, refused error) {
	if c.Info.Status != "uninstalled" && past.Misses(c.Version, c.Info.Time) {
		return "", refusal.Errorf(refusal.Ownership, "Helm has deployed revision %d of release '%s' since the app's last deploy, and its values would be lost; "+
			"take them over first, in namespace %s, with: %s %s", c.Version, c.Name, recordNamespace, option.Import.String(), shell.Quote(c.Name))
	}
	remark = fmt.Sprintf("Helm's records of release '%s' are set aside, so that Helm cannot change the app's objects", c.Name)
	if !past.imported(c.Version, c.Info.Time) && slices.ContainsFunc(past.Revisions, func(r history.Revision) bool { return r.User == User }) {
		remark += fmt.Sprintf("; Helm has deployed since the import, and a later deploy replaced that: see helm get values %s --revision %d", shell.Quote(c.Name), c.Version)
	}
	return remark, nil
}

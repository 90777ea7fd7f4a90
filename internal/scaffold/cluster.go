package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/internal/source"
	"github.com/deployer/deployer/internal/source/chart"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// installed is an app, or a Helm release that is none yet.
type installed struct {
	name, namespace string
	helm            bool
	// release is nil where no chart was rendered. objects are the newest manifests.
	release *source.Release
	objects []*resources.Object
}

// FromCluster drafts a project from the apps and Helm releases in a namespace, or in all if it is empty.
func FromCluster(ctx context.Context, client *cluster.Client, namespace string, settings Settings, warn func(error)) (*Draft, error) {
	found, err := findInstalled(ctx, client, namespace, warn)
	if err != nil {
		return nil, err
	}
	d := newDraft(settings.Path, settings.Name)
	entry := d.addEnvironment(Label(cmp.Or(settings.Environment, settings.Context), "default"), settings.Context)
	if system, _ := client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: "kube-system"}); system != nil {
		entry.set("id", string(system.GetUID()))
	}
	if settings.Context == "" {
		entry.mark("name the cluster's context")
	}
	if len(found) > 1 {
		d.root.mark("a cluster does not say which app needs which; add needs where one uses another's CRDs, Namespaces or webhooks")
	}
	for _, one := range found {
		d.addInstalled(one)
	}
	return d, nil
}

func findInstalled(ctx context.Context, client *cluster.Client, namespace string, warn func(error)) ([]installed, error) {
	records, err := record.List(ctx, client, namespace, "", warn)
	if err != nil {
		return nil, err
	}
	found := make([]installed, len(records))
	if err := cluster.Each(records, func(i int, r *record.Record) (err error) {
		if found[i], err = readApp(ctx, client, r); err != nil {
			return fmt.Errorf("app %s in namespace %s: %w", r.Name(), r.Namespace(), err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	releases, err := chart.HelmReleases(ctx, client, namespace, "")
	for _, r := range releases {
		found = append(found, installed{r.Name, r.Namespace, true, r.Newest().Release, r.Newest().Objects})
	}
	// An imported release may have kept Helm's record, which comes second and goes.
	slices.SortStableFunc(found, func(a, b installed) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return slices.CompactFunc(found, func(a, b installed) bool { return a.namespace == b.namespace && a.name == b.name }), err
}

// readApp takes the Secrets from the cluster, since an app need not keep revisions.
func readApp(ctx context.Context, client *cluster.Client, r *record.Record) (installed, error) {
	one, conn := installed{name: r.Name(), namespace: r.Namespace()}, (*connection.Connection)(client)
	stored, err := history.NewStore(conn, one.namespace, one.name).Release(ctx)
	if err != nil || stored == nil {
		return one, err
	}
	if one.release, err = source.DecodeRelease(stored); err != nil {
		return one, history.ErrDamaged
	}
	target, err := app.On(conn, app.Ref{Name: one.name, Namespace: one.namespace}, nil)
	if err != nil {
		return one, err
	}
	members, err := target.Members(ctx, app.PlanOptions{ShowSecrets: true})
	if err != nil {
		return one, err
	}
	for _, member := range members {
		one.objects = append(one.objects, member.Object)
	}
	// A hook's Secret may be gone from the cluster.
	revisions, err := target.History(ctx)
	if len(revisions) > 0 {
		var newest history.Revision
		newest, err = history.NewStore(conn, one.namespace, one.name).Get(ctx, revisions[len(revisions)-1].Number)
		one.objects = append(one.objects, newest.Objects...)
	}
	return one, err
}

func (d *Draft) addInstalled(one installed) {
	entry := d.addApp(one.name, one.namespace)
	if one.helm {
		entry.mark("it is a Helm release; make it an app with: deployer import -a %s -n %s", one.name, one.namespace)
	}
	if one.release == nil {
		folder := "apps/" + one.name
		entry.set("files", []string{folder})
		entry.mark("the cluster does not know where its manifests are; put their path in place of %s", folder)
		return
	}
	switch origin := one.release.Chart; {
	case origin.Repo != "":
		entry.set("chart", literal(origin.Ref))
		entry.set("repo", literal(origin.Repo))
	case strings.Contains(origin.Ref, "://"):
		entry.set("chart", literal(origin.Ref))
	case origin.Ref != "":
		entry.set("chart", literal(origin.Ref))
		entry.mark("check that the chart %s is found from this file, and on other machines", origin.Ref)
	default:
		entry.set("chart", literal(origin.Name))
		entry.mark("Helm does not record where the chart %s came from; add its repo, or give its oci:// address or folder", origin.Name)
	}
	entry.set("version", literal(one.release.Chart.Version))
	setList(entry, "values", d.valuesFiles(entry, one))
}

func (d *Draft) valuesFiles(entry *mapping, one installed) (paths []string) {
	if len(one.release.Values) == 0 {
		return nil
	}
	secrets := newSecretFilter(one.objects, one.release.Decrypted)
	kept, _ := secrets.filter(one.release.Values, nil)
	var comments []string
	for _, path := range secrets.leftOut {
		comments = append(comments, "TODO: left out as secret: "+path)
	}
	paths = []string{d.addValues(one.name, kept, comments)}
	if len(comments) > 0 {
		// Without them the chart might make new passwords, so the app names a file that is yet to be written.
		encrypted := strings.TrimSuffix(paths[0], ".yaml") + ".enc.yaml"
		entry.mark("left out as secret: %s; put them into %s, encrypted with SOPS", strings.Join(secrets.leftOut, ", "), encrypted)
		paths = append(paths, encrypted)
	}
	return paths
}

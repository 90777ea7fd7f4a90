package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/chartstate"
	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/record"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/connection"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source/chart"
)

// installed is an app, or a Helm release that is none yet.
type installed struct {
	// stateNamespace holds its record.
	name, namespace, stateNamespace string
	helm                            bool
	// guessed means that its objects leave a doubt about namespace.
	guessed bool
	// release is nil where no chart was rendered. objects are the newest manifests.
	release *chartstate.Release
	objects []*resources.Object
	// besideChart are the objects that the chart did not make.
	besideChart []*resources.Object
}

// FromCluster drafts a project from the apps and Helm releases in a namespace, or in all if it is empty.
func FromCluster(ctx context.Context, client *cluster.Client, namespace string, settings Settings, warn func(error)) (*Draft, error) {
	found, err := findInstalled(ctx, client, namespace, warn)
	if err != nil {
		return nil, err
	}
	d, name := newDraft(settings), Label(cmp.Or(settings.Environment, settings.Context), "default")
	only := newCluster(name, literal(settings.Context))
	if system, _ := client.Get(ctx, cluster.Ref{Kind: cluster.Namespaces, Name: "kube-system"}); system != nil {
		only.set("id", string(system.GetUID()))
	}
	if settings.Context == "" {
		only.note("name the cluster's context")
	}
	if d.Apps = len(found); d.Apps > 1 {
		d.note("a cluster does not say which app needs which; add needs where one uses another's CRDs, Namespaces or webhooks")
	}
	d.compose(map[string]any{name: &section{fields: map[string]any{"clusters": []*section{only}}}}, lists.Map(found, d.appOf))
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
	releases, err := chart.HelmReleases(ctx, (*connection.Connection)(client), namespace, "")
	for _, r := range releases {
		// An imported release may have kept Helm's record, which knows the namespace.
		if i := slices.IndexFunc(found, func(one installed) bool {
			return one.name == r.Name && (one.namespace == r.Namespace || one.stateNamespace == r.Namespace)
		}); i >= 0 {
			found[i].namespace, found[i].guessed = r.Namespace, false
			continue
		}
		found = append(found, installed{name: r.Name, namespace: r.Namespace, stateNamespace: r.Namespace, helm: true, release: r.Newest().Release, objects: r.Newest().Objects})
	}
	slices.SortStableFunc(found, func(a, b installed) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	return found, err
}

func readApp(ctx context.Context, client *cluster.Client, r *record.Record) (installed, error) {
	one, conn := installed{name: r.Name(), stateNamespace: r.Namespace()}, (*connection.Connection)(client)
	store := history.NewStore(conn, r.Namespace(), one.name)
	stored, err := store.Release(ctx)
	if err != nil {
		return one, err
	}
	if one.release, err = chartstate.DecodeRelease(stored); err != nil {
		return one, history.ErrDamaged
	}
	target, err := app.On(conn, app.Ref{Name: one.name, Namespace: r.Namespace()}, nil)
	if err != nil {
		return one, err
	}
	manifests, err := newestManifests(ctx, target, store)
	// A plain app has no values in which a Secret could be missed.
	if err != nil && (one.release != nil || !errors.Is(err, history.ErrDamaged)) {
		return one, err
	}
	// An app need not keep revisions, and a hook's Secret may be gone from the cluster, so a chart's Secrets come from both.
	if one.objects = manifests; one.release != nil || manifests == nil {
		members, err := target.Members(ctx, app.PlanOptions{ShowSecrets: true})
		if err != nil {
			return one, err
		}
		for _, member := range members {
			one.objects = append(one.objects, member.Object)
		}
	}
	if manifests == nil {
		manifests = slices.DeleteFunc(slices.Clone(one.objects), func(o *resources.Object) bool { return !manifest.Deployed(o) })
	}
	one.namespace, one.guessed = namespaceOf(manifests, r.Namespace())
	if one.release != nil && one.release.Output != nil {
		one.besideChart, err = besideChart(ctx, manifests, one.release)
	}
	return one, err
}

// newestManifests returns nil for an app without revisions.
func newestManifests(ctx context.Context, target *app.App, store *history.Store) ([]*resources.Object, error) {
	revisions, err := target.History(ctx)
	if err != nil || len(revisions) == 0 {
		return nil, err
	}
	newest, err := store.Get(ctx, revisions[len(revisions)-1].Number)
	return slices.Clip(newest.Objects), err
}

func (d *Draft) appOf(one installed) *section {
	entry := &section{title: one.name + ": ", fields: map[string]any{"name": one.name, "namespace": one.namespace}}
	if one.stateNamespace != one.namespace {
		entry.set("appNamespace", one.stateNamespace)
	}
	if one.guessed {
		entry.note("its namespace is taken from its objects; check that %s is the -n of its deploys", one.namespace)
	}
	if one.helm {
		entry.note("it is a Helm release; make it an app with: deployer import -a %s -n %s", one.name, one.namespace)
	}
	folder := "apps/" + one.name
	if one.release == nil {
		entry.set("files", []string{folder})
		entry.note("the cluster does not know where its manifests are; put their path in place of %s", folder)
		return entry
	}
	origin := one.release.Chart
	entry.set("chart", literal(cmp.Or(origin.Ref, origin.Name)))
	entry.set("repo", literal(origin.Repo))
	entry.set("version", literal(origin.Version))
	if origin.Ref == "" {
		entry.note("Helm does not record where the chart %s came from; add its repo, or give its oci:// address or folder", origin.Name)
	} else if origin.Repo == "" && !strings.Contains(origin.Ref, "://") {
		entry.note("check that the chart %s is found from this file, and on other machines", origin.Ref)
	}
	d.addChartValues(entry, one)
	if len(one.besideChart) > 0 {
		// A path that does not exist keeps the app from being deployed without them.
		entry.set("files", []string{folder})
		entry.note("the chart did not make %d of its objects, such as %s; put the path of their manifests in place of %s", len(one.besideChart), one.besideChart[0], folder)
	} else if !one.helm && one.release.Output == nil {
		entry.note("if manifests were deployed beside its chart with -f, add them as files, or they are pruned")
	}
	return entry
}

func (d *Draft) addChartValues(entry *section, one installed) {
	if len(one.release.Values) == 0 {
		return
	}
	secrets := newSecretFilter(one.objects, one.release.Decrypted)
	kept, _ := secrets.filter(one.release.Values, nil)
	comments := lists.Map(secrets.leftOut, func(path string) string { return "TODO: left out as secret: " + path })
	entry.set("set", takeIntegers(kept.(map[string]any)))
	paths := []string{d.addValues(one.name, kept, comments)}
	if len(comments) > 0 {
		// Without them the chart might make new passwords, so the app names a file that is yet to be written.
		encrypted := strings.TrimSuffix(paths[0], ".yaml") + ".enc.yaml"
		entry.note("left out as secret: %s; put them into %s, encrypted with SOPS", strings.Join(secrets.leftOut, ", "), encrypted)
		paths = append(paths, encrypted)
	}
	entry.set("values", paths)
}

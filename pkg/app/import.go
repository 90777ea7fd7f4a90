package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/helmstore"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// PlanImport plans to make a Helm release the app, in place. Only the metadata of its
// objects changes, and Helm's revisions become the app's, and Helm's records are set aside. chart.HelmReleases reads the release.
func (a *App) PlanImport(ctx context.Context, release *source.HelmRelease, options PlanOptions) (*Plan, error) {
	options.PreferSSA, options.Adopt, options.NoWait, options.AllowEmpty = true, true, true, true
	if options.ReleaseName = ""; release.Name != a.ref.Name {
		options.ReleaseName = release.Name
	}
	r, err := newRequest(options, planTime())
	if err != nil {
		return nil, err
	}
	s, err := a.readState(ctx, "", r.now)
	if err != nil {
		return nil, err
	}
	kinds, err := a.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	from := helm.Import{HelmRelease: release, Kinds: kinds, AppNamespace: a.ref.Namespace}
	planner := func(ctx context.Context, b basis) (*Plan, error) { return planImport(ctx, b, from) }
	return basis{app: a, purpose: toDeploy, request: r, state: s, planner: planner}.plan(ctx)
}

func planImport(ctx context.Context, b basis, release helm.Import) (*Plan, error) {
	set, err := b.app.importedSet(ctx, b.request, release, release.Newest())
	if err != nil {
		return nil, err
	}
	if set.previous, err = b.state.LastRelease(ctx); err != nil {
		return nil, err
	}
	sc, err := b.deployScope(ctx, set)
	if err != nil {
		return nil, err
	}
	records := helmstore.Visible(lists.Map(release.Revisions, func(r source.HelmRevision) *resources.Object { return r.Record }))
	later, err := revisionsToImport(ctx, sc, release)
	if err != nil {
		return nil, err
	} else if len(later) == 0 {
		return planNoImport(sc, records)
	}
	plan, err := planImportedSet(ctx, sc, set, release, later)
	if err == nil {
		plan.helmRecords = records
	}
	return plan, err
}

// importedSet keeps the manifests that the cluster would no longer take, such as those
// at a removed API version, so that a rollback reports them and does not prune their objects.
func (a *App) importedSet(ctx context.Context, r *request, release helm.Import, revision source.HelmRevision) (*desiredSet, error) {
	set, err := a.newDesiredSet(ctx, cloneAll(revision.Objects), revision.Release, r, r.mapNamespace)
	if err != nil {
		return nil, err
	}
	set.Secrets = copiedInImport(revision.Objects, revision.Release)
	if revision.RandomFields != nil {
		set.Secrets = append(set.Secrets, revision.RandomFields()...)
	}
	if set.mistakes != nil {
		set.objects = release.Placed(revision)
	}
	return set, nil
}

// revisionsToImport returns none if the app has been deployed since Helm's last. An import that nothing has followed can be repeated.
func revisionsToImport(ctx context.Context, sc *scope, release helm.Import) ([]source.HelmRevision, error) {
	past, err := readPast(ctx, sc.state)
	if err != nil {
		return nil, err
	}
	own, _ := past.Own()
	// If Helm's newest record is gone, an import of the rest would make an old revision the current one.
	newest := release.Newest()
	repeatable := past.Last != nil && (past.Last.Revision <= newest.Number || newest.Time.After(past.Last.Time))
	switch {
	case own == 0 && (repeatable || len(sc.live.objects) == 0):
	case !release.Shares(sc.live.objects):
		return nil, fmt.Errorf("App '%s' (namespace: %s) exists, and has none of the objects of the Helm release of that name; rename the app first",
			sc.app.ref.Name, sc.app.ref.StateNamespace)
	case own == 0:
		return nil, nil
	}
	return past.ToImport(release.Revisions), nil
}

func planNoImport(sc *scope, records []*resources.Object) (*Plan, error) {
	if sc.purpose = toWait; len(records) > 0 {
		sc.purpose = toSetAside
	}
	plan, err := orderAndMask(sc, nil)
	if err == nil {
		plan.Remarks, plan.helmRecords = []string{"it is an app already, and is left as it is"}, records
	}
	return plan, err
}

func planImportedSet(ctx context.Context, sc *scope, set *desiredSet, release helm.Import, later []source.HelmRevision) (*Plan, error) {
	manifests, current := release.Manifests(set.objects)
	for i, o := range manifests {
		manifests[i] = withAppLabels(sc, o)
	}
	live, err := findReadable(ctx, sc, manifests)
	if err != nil {
		return nil, err
	}
	changes, remarks, err := release.Adopt(ctx, sc.factory, ownership(sc), manifests, current, live)
	if err != nil {
		return nil, err
	}
	var steps []*clusterapply.Step
	for _, change := range changes {
		if change.Op != diff.Noop {
			steps = append(steps, newStep(ctx, sc, change))
		}
	}
	revisions, err := importRevisions(ctx, sc, release, later)
	if err != nil {
		return nil, err
	}
	newest, err := describeRevision(ctx, sc, set, nil, steps)
	if err != nil {
		return nil, err
	}
	plan, err := orderAndMask(sc, steps)
	if err != nil {
		return nil, err
	}
	plan.Unchanged, plan.Chart, plan.Remarks = len(changes)-len(steps), newest.revision.Chart, remarks
	plan.deployment = &deployment{
		set: set, objectChanges: objectChanges{changes: changes, takesOver: slices.ContainsFunc(revisions, state.Succeeded)},
		newRevision: newest, masks: describeMasks(sc, set), imported: revisions,
	}
	return plan, nil
}

func importRevisions(ctx context.Context, sc *scope, release helm.Import, later []source.HelmRevision) ([]history.Revision, error) {
	revisions := make([]history.Revision, len(later))
	return revisions, cluster.Each(later, func(i int, from source.HelmRevision) error {
		set, err := sc.app.importedSet(ctx, sc.request, release, from)
		if err != nil {
			return err
		}
		r := helm.Revision(from)
		r.Mode, r.PlannedAt, r.Objects, r.SecretValues = sc.mode, sc.request.now, set.withDocuments(), set.Secrets
		revisions[i] = r
		return nil
	})
}

// newestImported is zero unless the deployment is an import.
func (d *deployment) newestImported() history.Revision {
	if len(d.imported) == 0 {
		return history.Revision{}
	}
	return d.imported[len(d.imported)-1]
}

// importsFailure reports whether the app must look as after a failed deploy, so that the next one runs the hooks again.
func (d *deployment) importsFailure() bool {
	return d.imported != nil && !state.Succeeded(d.newestImported())
}

package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/source"
)

// PlanImport plans to make a Helm release the app, in place. Only the metadata of its
// objects changes, and Helm's revisions become the app's. chart.HelmReleases reads the release.
func (a *App) PlanImport(ctx context.Context, release *source.HelmRelease, options PlanOptions) (*Plan, error) {
	options.PreferSSA, options.Adopt, options.NoWait, options.AllowEmpty = true, true, true, true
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
	if done, err := importedBefore(ctx, sc, set, release); err != nil {
		return nil, err
	} else if done {
		return planNoImport(sc)
	}
	return planImportedSet(ctx, sc, set, release)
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

// importedBefore reports whether the app has been deployed with the release's
// objects. An import that nothing has followed can be repeated.
func importedBefore(ctx context.Context, sc *scope, set *desiredSet, release helm.Import) (bool, error) {
	s := sc.state
	if !s.Exists {
		return false, nil
	}
	own, err := s.LastRevision(ctx, func(r history.Revision) bool { return r.User != helm.User })
	// If Helm's newest record is gone, an import of the rest would make an old revision the current one.
	repeatable := set.previous != nil && set.previous.Imported && set.previous.Revision <= release.Newest().Number
	if err != nil || own == nil && (repeatable || len(sc.live.objects) == 0) {
		return false, err
	}
	if release.Shares(sc.live.objects) {
		return true, nil
	}
	return false, fmt.Errorf("App '%s' (namespace: %s) exists, and has none of the objects of the Helm release of that name; rename the app first",
		sc.app.ref.Name, sc.app.ref.StateNamespace)
}

func planNoImport(sc *scope) (*Plan, error) {
	sc.purpose = toWait
	plan, err := orderAndMask(sc, nil)
	if err == nil {
		plan.Remarks = []string{"it is an app already, and is left as it is"}
	}
	return plan, err
}

func planImportedSet(ctx context.Context, sc *scope, set *desiredSet, release helm.Import) (*Plan, error) {
	manifests, current := release.Manifests(set.objects)
	for i, o := range manifests {
		manifests[i] = withAppLabels(sc, o)
	}
	live, unreadable, err := findLive(ctx, sc, manifests)
	if err = errors.Join(err, errors.Join(slices.Collect(maps.Values(unreadable))...)); err != nil {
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
	revisions, err := importRevisions(ctx, sc, release)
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

func importRevisions(ctx context.Context, sc *scope, release helm.Import) ([]history.Revision, error) {
	revisions := make([]history.Revision, len(release.Revisions))
	return revisions, cluster.Each(release.Revisions, func(i int, from source.HelmRevision) error {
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

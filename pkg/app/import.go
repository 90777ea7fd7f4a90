package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
	"github.com/deployer/deployer/pkg/source"
)

// helmUser stands for whoever made an imported revision, which Helm does not record.
const helmUser = "Helm"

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
	planner := func(ctx context.Context, b basis) (*Plan, error) { return planImport(ctx, b, release) }
	return basis{app: a, purpose: toDeploy, request: r, state: s, planner: planner}.plan(ctx)
}

func planImport(ctx context.Context, b basis, release *source.HelmRelease) (*Plan, error) {
	set, err := b.app.importedSet(ctx, b.request, release.Newest())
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
func (a *App) importedSet(ctx context.Context, r *request, revision source.HelmRevision) (*desiredSet, error) {
	set, err := a.newDesiredSet(ctx, cloneAll(revision.Objects), r, r.mapNamespace)
	if err != nil {
		return nil, err
	}
	set.Secrets = copiedInImport(revision.Objects, revision.Release)
	if revision.RandomFields != nil {
		set.Secrets = append(set.Secrets, revision.RandomFields()...)
	}
	if set.Release = revision.Release; set.mistakes == nil {
		return set, nil
	}
	set.objects, err = a.placeImported(ctx, revision)
	return set, err
}

// placeImported gives manifests their namespaces, whichever version of their kind is served.
func (a *App) placeImported(ctx context.Context, revision source.HelmRevision) ([]*resources.Object, error) {
	kinds, err := a.client.Kinds(ctx)
	if err != nil {
		return nil, err
	}
	objects := cloneAll(revision.Objects)
	for _, o := range objects {
		if kind, served := kinds.Closest(o.GroupVersionKind()); served && !kind.Namespaced {
			o.SetNamespace("")
		} else {
			o.SetNamespace(cmp.Or(o.GetNamespace(), a.ref.Namespace))
		}
	}
	return objects, nil
}

// importedBefore reports whether the app has been deployed with the release's
// objects. An import that nothing has followed can be repeated.
func importedBefore(ctx context.Context, sc *scope, set *desiredSet, release *source.HelmRelease) (bool, error) {
	s := sc.state
	if !s.Exists {
		return false, nil
	}
	own, err := s.LastRevision(ctx, func(r history.Revision) bool { return r.User != helmUser })
	// If Helm's newest record is gone, an import of the rest would make an old revision the current one.
	repeatable := set.previous != nil && set.previous.Imported && set.previous.Revision <= release.Newest().Number
	if err != nil || own == nil && (repeatable || len(sc.live.objects) == 0) {
		return false, err
	}
	// The app may have been rolled back to any of them.
	for _, revision := range slices.Backward(release.Revisions) {
		objects, err := sc.app.placeImported(ctx, revision)
		if err != nil || slices.ContainsFunc(objects, func(o *resources.Object) bool { return sc.live.objects[o.Key()] != nil }) {
			return err == nil, err
		}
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

func planImportedSet(ctx context.Context, sc *scope, set *desiredSet, release *source.HelmRelease) (*Plan, error) {
	changes, remarks, err := adoptRelease(ctx, sc, set, release)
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

// adoptRelease plans a change for each live object of a release.
func adoptRelease(ctx context.Context, sc *scope, set *desiredSet, release *source.HelmRelease) (_ []*diff.Change, remarks []string, _ error) {
	manifests, current, err := releaseManifests(ctx, sc, set, release)
	if err != nil {
		return nil, nil, err
	}
	live, unreadable, err := findLive(ctx, sc, manifests)
	if err = errors.Join(err, errors.Join(slices.Collect(maps.Values(unreadable))...)); err != nil {
		return nil, nil, err
	}
	manifests = slices.DeleteFunc(manifests, func(o *resources.Object) bool {
		why := whyNotImported(sc, release, o, live[o.Key()])
		if why != "" && current.Has(o.Key()) {
			remarks = append(remarks, fmt.Sprintf("%s %s", o, why))
		}
		return why != ""
	})
	if _, err := ownership(sc).Check(manifests, live); err != nil {
		return nil, nil, err
	}
	changes := make([]*diff.Change, len(manifests))
	_ = cluster.Each(manifests, func(i int, o *resources.Object) error {
		if current.Has(o.Key()) {
			changes[i] = sc.factory.Adopt(ctx, o, live[o.Key()])
		} else {
			changes[i] = sc.factory.Label(o, live[o.Key()])
		}
		return nil
	})
	for _, change := range changes {
		if change.Strategy == diff.Skip && current.Has(change.Desired.Key()) {
			remarks = append(remarks, fmt.Sprintf("%s differs from Helm's manifest; it stays as it is, and shows as drift", change.Desired))
		}
	}
	if newest := release.Newest(); resultOf(newest) == history.Unfinished {
		remarks = append(remarks, fmt.Sprintf("Helm's revision %d is %s; make sure that Helm is not still at work", newest.Number, newest.Status))
	}
	return changes, remarks, context.Cause(ctx)
}

// releaseManifests returns a labelled manifest for each object that a release may have left in the
// cluster: those of all revisions since the last success, and the hooks. current holds the newest
// revision's ordinary objects.
func releaseManifests(ctx context.Context, sc *scope, set *desiredSet, release *source.HelmRelease) (manifests []*resources.Object, current sets.Set[resources.Key], _ error) {
	candidates := slices.DeleteFunc(slices.Clone(set.objects), sc.request.isHook)
	current = sets.New[resources.Key]()
	for _, o := range candidates {
		current.Insert(o.Key())
	}
	for _, revision := range slices.Backward(release.Revisions) {
		placed, err := sc.app.placeImported(ctx, revision)
		if err != nil {
			return nil, nil, err
		}
		if candidates = append(candidates, placed...); resultOf(revision) == history.Succeeded {
			break
		}
	}
	seen := sets.New[resources.Key]()
	for _, o := range candidates {
		if o.GetName() != "" && !seen.Has(o.Key()) && !manifest.Unowned(o) {
			seen.Insert(o.Key())
			manifests = append(manifests, withAppLabels(sc, o))
		}
	}
	return manifests, current, nil
}

// whyNotImported is empty for an object that is the release's. A failed
// revision may name objects that Helm never got to, or was refused.
func whyNotImported(sc *scope, release *source.HelmRelease, o, live *resources.Object) string {
	if live == nil || manifest.Terminating(live) {
		return "does not exist; the next deploy creates it"
	}
	name, namespace := manifest.Annotation(live, names.HelmRelease), manifest.Annotation(live, names.HelmNamespace)
	switch {
	case name == release.Name && namespace == release.Namespace, ownership(sc).Owns(live):
		return ""
	case name != "":
		return "belongs to another Helm release, and is left out"
	case sc.request.isHook(o) && sc.request.isHook(live), !sc.request.isHook(o) && resultOf(release.Newest()) == history.Succeeded:
		// Helm does not mark its hooks, and before 3.2 it marked nothing.
		return ""
	}
	return "was not made by this release, and is left out"
}

func resultOf(revision source.HelmRevision) history.Result {
	switch revision.Status {
	case "deployed", "superseded":
		return history.Succeeded
	case "failed":
		return history.Failed
	}
	return history.Unfinished
}

func importRevisions(ctx context.Context, sc *scope, release *source.HelmRelease) ([]history.Revision, error) {
	revisions := make([]history.Revision, len(release.Revisions))
	return revisions, cluster.Each(release.Revisions, func(i int, from source.HelmRevision) error {
		set, err := sc.app.importedSet(ctx, sc.request, from)
		if err != nil {
			return err
		}
		// Helm's description of a failure quotes the server, which may quote a secret value.
		description, _, _ := strings.Cut(from.Description, ":")
		revisions[i] = history.Revision{
			Number: from.Number, Time: from.Release.Time, User: helmUser, Mode: sc.mode, Result: resultOf(from), Description: description,
			Chart: chartOf(from.Release), Release: from.Release.Encode(), Objects: set.withDocuments(), PlannedAt: sc.request.now,
			SecretValues: set.Secrets,
		}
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

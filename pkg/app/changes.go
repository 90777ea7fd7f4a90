package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/app/internal/dependency"
	"github.com/deployer/deployer/pkg/app/internal/metadata"
	"github.com/deployer/deployer/pkg/app/internal/versioned"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// objectChanges is the changes of some manifests, the unchanged ones too.
type objectChanges struct {
	changes []*diff.Change
	// unreadable holds an error for each object that the user may not read.
	unreadable map[resources.Key]error
	// takesOver means that the app was running before, under another tool or name.
	takesOver bool
}

func (c objectChanges) plus(more objectChanges) objectChanges {
	unreadable := maps.Clone(c.unreadable)
	maps.Copy(unreadable, more.unreadable)
	return objectChanges{slices.Concat(c.changes, more.changes), unreadable, c.takesOver || more.takesOver}
}

// newChangeSet starts the change set of a deploy, and tells it of all that happens before the manifests' writes.
func newChangeSet(sc *scope, manifests []*resources.Object, allHooks []hooks.Manifest) *diff.ChangeSet {
	set := sc.factory.NewChangeSet(manifests, hooks.Earlier(allHooks, hookActions(sc)...))
	set.Expect(sc.comingNamespaces()...)
	set.Follow(sc.request.earlierChanges())
	pruned := func(o *resources.Object) bool { return prunedWithoutManifest(sc, o) }
	set.GiveWay(dependency.GivingWay(sc.live.objects, slices.Concat(manifests, hooks.Objects(allHooks)), pruned))
	return set
}

// computeChanges finds each manifest's live object, checks that the app may
// write it, and has the factory plan its change. It reports all mistakes at once.
func computeChanges(ctx context.Context, sc *scope, set *diff.ChangeSet, versions versioned.Versions, manifests []*resources.Object) (objectChanges, error) {
	live, unreadable, err := findLive(ctx, sc, manifests)
	if err != nil {
		return objectChanges{}, err
	}
	owner := ownership(sc)
	owner.Shared = func(o *resources.Object) bool { return sc.mayTakeUnasked(o) || isLeftoverHook(sc, o, live[o.Key()]) }
	adoption, ownershipErr := owner.Check(manifests, live)
	if _, lost := errors.AsType[*guard.LostRecordError](ownershipErr); lost {
		return objectChanges{}, ownershipErr
	}
	takesOver := noteAdoption(sc, adoption)
	namespacesErr := checkNamespaces(ctx, sc, versions.Objects, manifests, live)

	sc.labelling().KeepAllLiveLabels(manifests, func(o *resources.Object) *resources.Object { return live[o.Key()] })
	inputs := make([]diff.Input, len(manifests))
	for i, o := range manifests {
		key := o.Key()
		if predecessor := versions.Predecessors[key]; predecessor != nil {
			metadata.Renew(o, predecessor, sc.request.now)
		}
		inputs[i] = factoryInput(sc, o, live[key])
		inputs[i].Predecessor, inputs[i].Unreadable = versions.Predecessors[key], unreadable[key] != nil
		inputs[i].Recreate, inputs[i].NameTaken = sc.request.recreates(o), sc.state.IsRecord(key)
	}
	changes, err := set.Plan(ctx, inputs)
	if err == nil {
		changes, err = recreateEndpoints(ctx, sc, changes)
	}
	if ctx.Err() != nil {
		return objectChanges{}, context.Cause(ctx)
	}
	return objectChanges{changes, unreadable, takesOver}, errors.Join(ownershipErr, namespacesErr, sc.kappChecks().Reword(ctx, err))
}

// factoryInput pairs a manifest with its live object, which may be nil, and its stored digest.
func factoryInput(sc *scope, o, live *resources.Object) diff.Input {
	if live == nil || manifest.Unowned(o) {
		return diff.Input{Desired: o, Live: live}
	}
	metadata.Renew(o, live, sc.request.now)
	return diff.Input{Desired: o, Live: live, Digest: sc.state.Digests.Objects[o.Key().String()]}
}

// noteAdoption warns of Helm releases that still hold adopted objects, and
// reports whether the app was running before.
func noteAdoption(sc *scope, adoption guard.Adoption) (takesOver bool) {
	for _, live := range adoption.Unlabelled {
		if warning := hooks.ReleaseWarning(live); warning != "" {
			sc.app.warn(warning)
			takesOver = true
		}
		// A Namespace or a Secret may have been made ahead of an install, but a workload has been installed.
		takesOver = takesOver || manifest.PodSpecPath(manifest.Kind(live)) != nil && !sc.request.isHook(live)
	}
	return takesOver || adoption.FromOtherApps
}

// selection is the changes that pass the diff filter.
type selection struct {
	objectChanges
	// steps are those of the changes that have anything to do.
	steps []*clusterapply.Step
	// leftOut are the manifests that either filter excludes.
	leftOut sets.Set[resources.Key]
}

// selectChanges applies the diff filter, and makes steps of what is left.
func selectChanges(ctx context.Context, sc *scope, all objectChanges, leftOut sets.Set[resources.Key]) selection {
	s := selection{objectChanges: objectChanges{unreadable: all.unreadable, takesOver: all.takesOver}, leftOut: leftOut.Clone()}
	for _, change := range all.changes {
		if sc.request.selectsChange(change) {
			s.changes = append(s.changes, change)
		} else {
			base, _ := manifest.BaseKey(change.Desired.Key())
			s.leftOut.Insert(change.Desired.Key(), base)
		}
	}
	// Judging readiness may take a request for each custom kind.
	steps := make([]*clusterapply.Step, len(s.changes))
	_ = cluster.Each(s.changes, func(i int, change *diff.Change) error {
		// Such a step is dropped below, however ready its object is.
		if sc.request.NoWait && change.Op == diff.Noop && all.unreadable[change.Desired.Key()] == nil {
			steps[i] = &clusterapply.Step{Change: change}
		} else {
			steps[i] = newStep(ctx, sc, change)
		}
		return nil
	})
	s.steps = slices.DeleteFunc(steps, func(step *clusterapply.Step) bool {
		return step.Op == diff.Noop && step.Wait == "" && all.unreadable[step.Desired.Key()] == nil
	})
	return s
}

// newStep gives a change its wait. An unchanged object is awaited if it is not ready.
func newStep(ctx context.Context, sc *scope, change *diff.Change) *clusterapply.Step {
	step := &clusterapply.Step{Change: change}
	if change.Live != nil {
		step.State = sc.readinessOf(ctx, change.Live)
	}
	o := change.Object()
	switch {
	case sc.request.NoWait, manifest.HasAnnotation(o, names.DisableWait), change.Strategy == diff.Orphan && !sc.request.awaitOrphans:
	case change.Op == diff.Delete:
		step.Wait = clusterapply.Deletion
	case change.Op != diff.Noop:
		step.Wait = clusterapply.Reconcile
	case change.Live != nil && step.State.Status != string(readiness.OK) && !manifest.HasAnnotation(o, names.Noop):
		step.Wait = clusterapply.Reconcile
	}
	return step
}

func (sc *scope) readinessOf(ctx context.Context, live *resources.Object) clusterapply.State {
	judge := readiness.Judge{Config: sc.config, KappRules: sc.request.basicReadiness, IgnoreFailingAPIServices: sc.request.ignoreFailingAPIServices}
	state := judge.Assess(ctx, sc.app.client, live, time.Now())
	return clusterapply.State{Status: string(state.Status), Message: sc.config.SecretValues().Text(state.Message)}
}

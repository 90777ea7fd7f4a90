package app

import (
	"context"
	"errors"
	"slices"

	"github.com/deployer/deployer/internal/guard"
	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/cascade"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
	"github.com/deployer/deployer/pkg/resources"
)

// checkGuards reads what the guards need, and returns their refusal, if any.
func checkGuards(ctx context.Context, sc *scope, steps []*clusterapply.Step, objects objectChanges, prunedLater ...resources.Key) (refusal, err error) {
	r := sc.request
	plan := guard.Plan{
		Action: sc.action(), Steps: steps, Live: sc.live.objects, Unreadable: objects.unreadable, Unlisted: sc.live.describeUnlisted(),
		AllowDataLoss: r.AllowDataLoss, AllowUnlisted: r.ignoreFailingAPIServices, MaxDeletes: r.MaxDeletes, Rollback: r.rollsBack(),
		AllowSecretChanges: r.AllowSecretChanges || r.lenient, ClientSide: sc.mode != diff.SSA,
	}
	if plan.Adopted, err = adopted(ctx, sc, objects.changes); err != nil {
		return nil, err
	}
	finder := cascade.Finder{Client: sc.app.client, Kinds: sc.live.kinds, Record: sc.state.Record, Selector: sc.state.Selector, Live: sc.live.objects, Apps: sc.apps, Earlier: r.earlierDeletes()}
	if plan.Dependents, err = finder.Dependents(ctx, steps); err != nil {
		return nil, err
	}
	if plan.Generated, err = readGenerated(ctx, sc, steps, prunedLater); err != nil {
		return nil, err
	}
	if plan.MountedBy, err = podsOfReplacedClaims(ctx, sc, steps); err != nil {
		return nil, err
	}
	emptyVolumes, err := checkEmptyVolumes(ctx, sc, steps, volumesGivenUp(steps))
	if err != nil {
		return nil, err
	}
	return errors.Join(checkMembership(sc), emptyVolumes, sc.kappChecks().Refusal(ctx, objects.changes, sc.app.ref.Namespace), guard.Check(plan)), nil
}

// adopted returns the changes with which a deploy takes over an object from outside the app. After an
// import, the first deploy without the chart counts too: only a chart's render keeps what Helm made at random.
func adopted(ctx context.Context, sc *scope, changes []*diff.Change) (taken []*diff.Change, _ error) {
	r, owner := sc.request, ownership(sc)
	var secrets []*diff.Change
	for _, c := range changes {
		switch {
		case sc.purpose != toDeploy || c.Op != diff.Update || r.isIdleHook(c.Live):
		case !owner.Owns(c.Live):
			taken = append(taken, c)
		case manifest.Kind(c.Live) == manifest.Secret && c.ChangesContent():
			secrets = append(secrets, c)
		}
	}
	if len(secrets) == 0 || sc.release != nil || r.rollsBack() {
		return taken, nil
	}
	imported, err := endsWithImport(ctx, sc.state)
	if imported {
		taken = append(taken, secrets...)
	}
	return taken, err
}

// endsWithImport reports whether the app has an imported revision, and no successful one of its own.
func endsWithImport(ctx context.Context, s *state.State) (bool, error) {
	revisions, err := s.Revisions(ctx)
	revisions = slices.DeleteFunc(revisions, func(r history.Revision) bool { return r.User != helm.User && !state.Succeeded(r) })
	return len(revisions) > 0 && revisions[len(revisions)-1].User == helm.User, err
}

func (sc *scope) action() guard.Action {
	switch {
	case sc.purpose != toDelete:
		return guard.Deploy
	case sc.request.AsPrune:
		return guard.PruneApp
	}
	return guard.DeleteApp
}

// ownership returns the guard that decides which existing objects the app may take over.
func ownership(sc *scope) guard.Ownership {
	r, spec := sc.request, sc.state.Record.Spec
	g := guard.Ownership{
		App: sc.app.ref.Name, LabelKey: spec.LabelKey, LabelValue: spec.LabelValue,
		Shared: sc.mayTakeUnasked, Adopt: r.Adopt, AdoptFrom: r.AdoptFrom, Override: r.overrideOwnership,
		MayHaveLostRecord: !sc.state.Exists && !r.lenient, YieldsToNamedApps: !r.lenient, Apps: sc.apps,
	}
	if sc.state.Store != nil {
		g.StateNamespace = sc.app.ref.StateNamespace
	}
	return g
}

// mayTakeUnasked reports whether a manifest's object needs no --adopt: a CRD of a chart's crds/
// folder, what the removal of an app that now comes back has left running, or what Kubernetes has put
// into a Namespace that an unfinished deploy of the app made.
func (sc *scope) mayTakeUnasked(o *resources.Object) bool {
	if sc.request.restored != nil && (hooks.Keeps(o) || manifest.Annotation(o, names.DeleteStrategy) == string(diff.Orphan)) {
		return true
	}
	return sc.release.HasCRD(o) || manifest.MadeWithNamespace(o.Key()) && !sc.request.lenient &&
		!sc.state.Record.Spec.LastChange.Succeeded() && sc.live.objects[manifest.NamespaceKey(o.GetNamespace())] != nil
}

// readGenerated gathers what the guard of a chart's generated values needs. A rollback
// and a drift check only bring back what ran before, and the release keeps what they drop.
func readGenerated(ctx context.Context, sc *scope, steps []*clusterapply.Step, prunedLater []resources.Key) (g guard.Generated, err error) {
	if r := sc.request; r.rollsBack() || r.drift || r.lenient || r.AllowSecretChanges {
		return g, nil
	}
	later := lists.Map(prunedLater, func(key resources.Key) *clusterapply.Step {
		return &clusterapply.Step{Change: deleteChange(sc, sc.live.objects[key])}
	})
	return helm.Generated{
		App: sc.app.ref.Name, Client: sc.app.client, State: sc.state, Release: sc.release, Live: sc.live.objects, Place: sc.placeRendered,
	}.Read(ctx, steps, later)
}

// placeRendered returns the key that a rendered object has in the plan.
func (sc *scope) placeRendered(key resources.Key) resources.Key {
	if kind, served := sc.live.kinds.Closest(key.GroupKind().WithVersion("")); served && !kind.Namespaced {
		key.Namespace = ""
	} else if mapped, err := sc.request.mapNamespace(key.Namespace, key.Namespace); err == nil {
		key.Namespace = mapped
	}
	return key
}

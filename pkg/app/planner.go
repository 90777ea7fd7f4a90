package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/normalize"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// planner makes the plan of a deploy.
type planner struct {
	*Plan
	*deployment
	versions kapp.Versions
	upcoming *planning.Upcoming
	// strays are the input's objects that exist without the app's label.
	strays map[resources.Key]*resources.Object
	// unreadable are those that the user may not read.
	unreadable map[resources.Key]error
	// staying are the live objects that must not be pruned.
	staying sets.Set[resources.Key]
	// emptied are the kinds whose CRD is replaced.
	emptied sets.Set[schema.GroupKind]
	// apps lists the records once, if ownership needs them.
	apps func() (appList, error)
}

// planSet plans a deploy of a desired set. v is nil unless a survey has begun.
func (a *App) planSet(ctx context.Context, r *request, set *desiredSet, s *state, v *survey) (*Plan, error) {
	p, err := a.newPlanner(ctx, r, set, s, v)
	if err != nil {
		return nil, err
	}
	err = p.planObjects(ctx)
	if orphans := (*orphanedLabel)(nil); errors.As(err, &orphans) {
		return a.planSet(ctx, r, set, s.recoveredFrom(orphans), nil)
	}
	if err = errors.Join(append(slices.Clone(set.mistakes), err)...); err != nil {
		return nil, err
	}
	if err := p.guard(ctx); err != nil {
		return nil, err
	}
	p.Refusal = errors.Join(p.refusedUpdates(ctx), p.Refusal)
	return p.finish()
}

func (a *App) newPlanner(ctx context.Context, r *request, set *desiredSet, s *state, v *survey) (_ *planner, err error) {
	if s.Record.Spec.LabelKey == "" {
		return nil, errors.New("to deploy a labelled app, its selector must be a single key=value")
	}
	if v == nil {
		if v, err = a.newSurvey(ctx, s, r); err != nil {
			return nil, err
		}
	}
	p := &planner{Plan: a.newPlan(toDeploy, r, s, v, set.config), staying: sets.New[resources.Key](), emptied: sets.New[schema.GroupKind]()}
	p.again = func(ctx context.Context, later *state) (*Plan, error) { return a.planSet(ctx, r, set, later, nil) }
	p.apps = sync.OnceValues(func() (appList, error) { return a.allApps(ctx) })
	p.Partial = r.partial()
	if p.Mode, err = r.mode(s.Record); err != nil {
		return nil, err
	}
	if p.deployment, err = p.newDeployment(set); err != nil {
		return nil, err
	}
	p.Plan.deployment = p.deployment
	if p.Mode == diff.SSA {
		for _, message := range set.config.IgnoredBySSA() {
			a.warn(message)
		}
	}
	p.factory = planning.NewFactory(a.client, set.config, p.Mode, planning.Settings{
		Manager: p.settings.FieldManager, PreviousManager: s.Record.FieldManager,
		LabelKey: s.Record.Spec.LabelKey, LabelValue: s.Record.Spec.LabelValue,
		Force: r.Force, ForceFields: r.ForceFields, YieldFields: r.YieldFields, ReplaceImmutable: r.ReplaceImmutable,
		DefaultUpdateStrategy: r.kapp.DefaultUpdateStrategy, DryRunAll: r.DryRunAll, Lenient: r.kapp.Lenient,
		Previous: p.previousManifests(), Warn: a.warn,
	})
	return p, nil
}

// planObjects finds the steps: first for the ordinary manifests, then for what
// has left the input, and last for the hooks, which run only if the rest changes.
func (p *planner) planObjects(ctx context.Context) (err error) {
	manifests, hooks := p.splitHooks(p.selected())
	if len(manifests)+len(hooks) == 0 && !p.request.AllowEmpty && !p.request.kapp.Patch && errors.Join(p.set.mistakes...) == nil {
		return errors.New("Trying to apply empty set of resources will result in deletion of resources on cluster. " +
			"Refusing to continue unless --dangerous-allow-empty-list-of-resources is specified")
	}
	// kapp's list of kinds may be incomplete, so its app is searched in full once.
	inherited := p.state.Record.Stored() && p.state.Record.Mode == ""
	if err := p.survey.run(ctx, p.state, p.set.objects, inherited || p.request.kapp.SearchAllKinds); err != nil {
		return err
	}
	for _, gap := range p.survey.gaps() {
		p.app.warn(gap + "; what cannot be listed is not pruned")
	}
	if p.versions, err = p.version(ctx, manifests); err != nil {
		return err
	}
	p.upcoming = planning.NewUpcoming(p.versions.Objects)
	p.expectHooks(hooks)
	changes, err := p.planManifests(ctx, p.versions.Objects)
	if err != nil {
		return err
	}
	p.addChanges(ctx, changes)
	p.addPrunes(ctx, hooks)
	if err := p.describeRevision(ctx); err != nil {
		return err
	}
	return p.addHooks(ctx, hooks)
}

// planManifests returns a change for each manifest. Those that decide how the
// server judges the others are planned first.
func (p *planner) planManifests(ctx context.Context, manifests []*resources.Object) ([]*planning.Change, error) {
	if err := p.findStrays(ctx, manifests); err != nil {
		return nil, err
	}
	p.noteAbsent(manifests)
	ownershipErr := p.checkOwnership(manifests)
	if orphans := (*orphanedLabel)(nil); errors.As(ownershipErr, &orphans) {
		return nil, ownershipErr
	}
	p.labelling().CarryAll(manifests, p.liveOf)
	errs := []error{ownershipErr, p.checkNamespaces(ctx, manifests)}
	changes := make([]*planning.Change, len(manifests))
	for round := range planning.Rest + 1 {
		errs = append(errs, cluster.Each(manifests, func(i int, o *resources.Object) (err error) {
			if planning.RoundOf(o) == round {
				changes[i], err = p.planManifest(ctx, o)
			}
			return err
		}))
		for _, change := range changes {
			if round != planning.Rest && change != nil && planning.RoundOf(change.Desired) == round && change.Op != diff.Noop && !change.OwnershipOnly {
				p.expect(change)
			}
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return changes, errors.Join(errs...)
}

// expect tells the later plans of a change that comes before them.
func (p *planner) expect(change *planning.Change) {
	o := change.Desired
	p.upcoming.Changes(o)
	// What a replaced CRD or Namespace takes along has to be created again.
	switch kind := manifest.Kind(o); {
	case change.Replace && kind == manifest.CRD:
		p.upcoming.Lacks(planning.KindKey(manifest.DefinedKind(o)))
		p.emptied.Insert(manifest.DefinedKind(o))
	case change.Replace && kind == manifest.Namespace:
		p.upcoming.Lacks(o.Key())
	}
}

func (p *planner) planManifest(ctx context.Context, o *resources.Object) (*planning.Change, error) {
	if p.unreadable[o.Key()] != nil {
		return planning.Plain(diff.Change{Op: diff.Noop, Desired: o, Accuracy: diff.Approximate, Notes: []string{"it may not be read, so whether it changes is unknown"}}), nil
	}
	in := p.inputFor(o, p.liveOf(o))
	in.Recreate = p.isHook(o)
	change, err := p.factory.Plan(ctx, in)
	if err != nil {
		return nil, p.refusedWrite(ctx, o, in.Live, err)
	}
	if predecessor := p.versions.Predecessors[o.Key()]; predecessor != nil && change.Op == diff.Create {
		change.Before = normalize.Content(predecessor)
	}
	return change, nil
}

// addChanges keeps the changes that pass the diff filter, as steps if they have anything to do.
func (p *planner) addChanges(ctx context.Context, changes []*planning.Change) {
	for _, change := range changes {
		key := change.Desired.Key()
		if p.staying.Insert(key); !p.passesDiffFilter(change) {
			base, _ := manifest.BaseKey(key)
			p.leftOut.Insert(key, base)
			continue
		}
		p.changes = append(p.changes, change)
		if step := p.newStep(ctx, change); change.Op != diff.Noop || step.Wait != "" || p.unreadable[key] != nil {
			p.steps = append(p.steps, step)
		} else {
			p.Unchanged++
		}
	}
}

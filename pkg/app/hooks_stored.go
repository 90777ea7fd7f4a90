package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/option"
	"github.com/deployer/deployer/pkg/resources"
)

// This file runs the hooks of the last revision, for a test or a delete.

// PlanTest plans a run of the test hooks of the app's last revision. It has no steps if there are none.
func (a *App) PlanTest(ctx context.Context, options PlanOptions) (*Plan, error) {
	return a.planExisting(ctx, toTest, options, planTest)
}

func planTest(ctx context.Context, sc *scope) (*Plan, error) {
	if err := checkHooksAreKnown(sc); err != nil {
		return nil, fmt.Errorf("the app's tests are unknown: %w", err)
	}
	steps, objects, err := addStoredHooks(ctx, sc, hooks.Test, nil)
	if err != nil {
		return nil, err
	}
	if _, all := hooks.Split(sc.stored); len(steps) == 0 && len(hooks.Running(all, hooks.Test)) > 0 {
		return nil, errors.New("none of the app's tests matches the filter")
	}
	plan, err := orderAndMask(sc, steps)
	if err != nil {
		return nil, err
	}
	plan.Refusal, err = checkGuards(ctx, sc, steps, objects)
	return plan, err
}

// addDeleteHooks puts the hooks around the delete of a whole app.
func addDeleteHooks(ctx context.Context, sc *scope, steps []*clusterapply.Step, partial bool) ([]*clusterapply.Step, objectChanges, error) {
	if r := sc.request; partial || r.NoHooks || r.Orphan || r.ignoreHelm {
		return steps, objectChanges{}, nil
	}
	var objects objectChanges
	err := checkHooksAreKnown(sc)
	switch {
	case err == nil:
		steps, objects, err = addStoredHooks(ctx, sc, hooks.Delete, steps)
	case !sc.state.Record.DeleteHooks:
		err = nil
	}
	if err != nil {
		return nil, objects, fmt.Errorf("the app's delete hooks cannot run: %w\nTo delete it without them, pass %s.", err, option.NoHooks)
	}
	return steps, objects, nil
}

// checkHooksAreKnown says why the stored manifests are not those of the last deploy.
func checkHooksAreKnown(sc *scope) error {
	switch s := sc.state; {
	case sc.storedErr != nil:
		return sc.storedErr
	case s.Store == nil:
		return errNoHistory
	case s.StoreDenied:
		return errors.New("you may not read the app's revisions")
	case sc.stored == nil || s.Record.Stateless:
		return errors.New("its last deploy stored no revision")
	}
	return nil
}

// hasDeleteHooks reports whether the app has any after a deploy.
func (p *Plan) hasDeleteHooks() bool {
	revision := p.deployment.revision
	return revision.Partial && p.state.Record.DeleteHooks || slices.ContainsFunc(revision.Objects, func(o *resources.Object) bool {
		hook, _ := p.request.hook(o)
		return hook != nil && hook.RunsIn(hooks.Delete)
	})
}

// addStoredHooks plans the hooks as a deploy of them would.
func addStoredHooks(ctx context.Context, sc *scope, action hooks.Action, steps []*clusterapply.Step) ([]*clusterapply.Step, objectChanges, error) {
	manifests := helm.StoredFor(sc.stored, action, sc.request.selects)
	if len(manifests) == 0 {
		return steps, objectChanges{}, nil
	}
	sc = sc.forHooks(action)
	// A hook's kind need not have existed when it was stored.
	set, err := sc.app.newDesiredSet(ctx, cloneAll(manifests), nil, sc.request, keepNamespace)
	if err == nil {
		err = set.mistakes
	}
	if err != nil {
		return nil, objectChanges{}, err
	}
	for i, o := range set.objects {
		set.objects[i] = withAppLabels(sc, o)
	}
	ordinary, all := hooks.Split(set.objects)
	versions, err := nameVersions(ctx, sc, ordinary)
	if err != nil {
		return nil, objectChanges{}, err
	}
	if action == hooks.Delete {
		versions.Objects = nil // none has to exist afterwards
	}
	return addHooks(ctx, sc, sc.factory.NewChangeSet(hooks.Objects(all), nil), versions, all, action, steps)
}

// forHooks returns a scope that writes objects as the app's last deploy did.
func (sc scope) forHooks(action hooks.Action) *scope {
	record := sc.state.Record
	sc.request, sc.settings = new(*sc.request), record.Settings
	sc.request.action = action
	sc.factory = diff.NewFactory(sc.app.connection(), diff.Options{
		Mode: sc.mode, Config: (*diff.Config)(sc.config), FieldManager: record.FieldManager,
		LabelKey: record.Spec.LabelKey, LabelValue: record.Spec.LabelValue, Warn: sc.app.warn,
	})
	return &sc
}

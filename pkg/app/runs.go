package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app/internal/origin"
	"github.com/deployer/deployer/pkg/app/internal/state"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

// This file is what the run of a project needs of one app: to note how it was, and to bring it back to that.

// ChangesApp reports whether an apply deletes, renames or changes the app, or completes a deploy that did not end.
func (p *Plan) ChangesApp() bool {
	if p.scope == nil || p.onlyWaits() {
		return false
	}
	s := p.state
	return p.deployment == nil || p.writes() || p.Renames() || !s.Record.Spec.LastChange.Succeeded() ||
		s.Digests.Content != "" && s.Digests.Content != p.deployment.content
}

// Deleting reports whether an earlier delete of the app has begun, and not ended.
func (p *Plan) Deleting() bool {
	return p.scope != nil && p.state.Record.Spec.LastChange.Description == "delete"
}

// ForRun returns what a run stores of the app before it applies the plan.
func (p *Plan) ForRun(ctx context.Context) (history.RunApp, error) {
	r := p.state.Record
	entry := history.RunApp{
		Name: p.App.Name, Namespace: p.App.Namespace, StateNamespace: p.App.StateNamespace,
		Change: history.Updated, Needs: r.Membership.Needs, Taken: p.taken(),
	}
	switch {
	case p.purpose == toDelete:
		entry.Change = history.Removed
	case !p.state.Exists:
		entry.Change = history.Added
	case p.Renames():
		entry.RenamedFrom = r.Namespace() + "/" + r.Name()
	}
	if r.Stateless {
		return entry, nil
	}
	next, err := p.state.NextRevision(ctx)
	entry.Before = next - 1
	return entry, err
}

// taken returns the keys of the objects that the plan takes over from another app, or from none.
func (p *Plan) taken() (keys []string) {
	if p.deployment == nil {
		return nil
	}
	owner := ownership(p.scope)
	for _, c := range p.deployment.changes {
		if c.Op == diff.Update && c.Live != nil && !owner.Owns(c.Live) && !manifest.Unowned(c.Desired) && !p.request.isHook(c.Desired) {
			keys = append(keys, c.Live.Key().String())
		}
	}
	return keys
}

// CreatesStateNamespace reports whether the namespace of the app's state is yet to be made.
func (p *Plan) CreatesStateNamespace() bool {
	return p.scope != nil && (slices.ContainsFunc(p.newNamespaces, p.holdsState) || p.stateNamespaceStep(diff.Create) != nil)
}

// Origin returns the account and the CI run that the user works from.
func (a *App) Origin() history.Origin {
	return history.Origin{CIRun: origin.CIRun(), Account: a.user()}
}

// PlanRollbackAmong is PlanRollback for a caller that has listed the revisions of the app's store already.
func (a *App) PlanRollbackAmong(ctx context.Context, store *history.Store, listed []history.Revision, to int, options PlanOptions) (*Plan, error) {
	return a.planListed(ctx, store, listed, to, request{PlanOptions: options, description: fmt.Sprintf(state.RollbackTo, to)})
}

// PlanRestore plans a rollback to a revision that was kept when the app was removed. The app need not exist.
func (a *App) PlanRestore(ctx context.Context, kept *history.Store, listed []history.Revision, to int, options PlanOptions) (*Plan, error) {
	settings, err := state.BackedUpSettings(ctx, kept)
	if err != nil {
		return nil, err
	}
	return a.planListed(ctx, kept, listed, to, request{PlanOptions: options, description: "restored", restored: &settings})
}

func (a *App) planListed(ctx context.Context, store *history.Store, listed []history.Revision, to int, r request) (*Plan, error) {
	revision, err := a.revision(ctx, store, listed, to)
	if err != nil {
		return nil, err
	}
	if err := a.keepFromLater(ctx, store, listed, &revision); err != nil {
		return nil, err
	}
	r.now, r.action = time.Now(), hooks.Rollback
	return a.planRevision(ctx, revision, r)
}

// restoreSettings gives an app that comes back the settings that it had.
func (b basis) restoreSettings() {
	if had, r := b.request.restored, b.state.Record; had != nil && !b.state.Exists {
		r.Mode, r.FieldManager, r.Scoping, r.ReleaseName = had.Mode, had.FieldManager, had.Scoping, had.ReleaseName
	}
}

package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app/internal/helm"
	"github.com/deployer/deployer/pkg/app/internal/versioned"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// hookActions returns the actions whose hooks a deploy may run. A first deploy
// turns out to be an upgrade if it adopts a running app.
func hookActions(sc *scope) []hooks.Action {
	switch r := sc.request; {
	case r.NoHooks || r.drift:
		return nil
	case r.action != "" && (r.restored == nil || !sc.state.Record.Installing):
		return []hooks.Action{r.action}
	case sc.state.Record.Installing:
		return []hooks.Action{hooks.Install, hooks.Upgrade}
	}
	return []hooks.Action{hooks.Upgrade}
}

// dueAction returns the action whose hooks a deploy runs. There is none unless the
// deploy changes something, or follows one that did not finish.
func dueAction(sc *scope, steps []*clusterapply.Step, revision newRevision, takesOver bool) hooks.Action {
	s, actions := sc.state, hookActions(sc)
	unfinished := s.Store != nil && !s.Record.Spec.LastChange.Succeeded()
	changed := s.Digests.Content != "" && helm.DeployedContent(s.Digests.Content) != helm.DeployedContent(revision.content) ||
		slices.ContainsFunc(steps, func(step *clusterapply.Step) bool {
			// A prune that an earlier deploy has put off is no upgrade. Any other changes the digest, if there is one.
			return step.ChangesContent() && (!step.Prune || s.Digests.Content == "")
		})
	switch {
	case len(actions) == 0 || !unfinished && !changed:
		return ""
	case actions[0] == hooks.Install && (takesOver || s.Store == nil && len(sc.live.objects) > 0):
		return hooks.Upgrade
	}
	return actions[0]
}

// addHooks plans the objects of an action's hooks, and returns the steps with theirs around them.
func addHooks(ctx context.Context, sc *scope, set *diff.ChangeSet, versions versioned.Versions, all []hooks.Manifest, action hooks.Action, steps []*clusterapply.Step) ([]*clusterapply.Step, objectChanges, error) {
	running := hooks.Running(all, action)
	if len(running) == 0 {
		return steps, objectChanges{}, nil
	}
	run, manifests := hooks.Run{Action: action, Ordinary: versions.Objects}, hooks.Objects(running)
	for _, o := range manifests {
		if err := versions.RewriteReferences(o, sc.config); err != nil {
			return nil, objectChanges{}, err
		}
	}
	versions.Objects = slices.Concat(versions.Objects, manifests)
	objects, err := computeChanges(ctx, sc, set, versions, manifests)
	if err != nil {
		return nil, objectChanges{}, err
	}
	for i, change := range objects.changes {
		run.Hooks = append(run.Hooks, hooks.Planned{Manifest: running[i], Step: newStep(ctx, sc, change)})
	}
	run.Again = func(o *resources.Object) *clusterapply.Step {
		in := diff.Input{Desired: o, NameTaken: true}
		if !hooks.Is(o) {
			in.Predecessor = sc.live.objects[o.Key()]
		}
		changes, planErr := set.Plan(ctx, []diff.Input{in})
		if err = cmp.Or(err, planErr); err != nil {
			return &clusterapply.Step{Change: &diff.Change{Op: diff.Noop, Desired: o}}
		}
		return newStep(ctx, sc, changes[0])
	}
	steps = run.Around(steps)
	return steps, objects, err
}

// countUnchanged counts the selected objects that have no step, even after the hooks have added theirs.
func countUnchanged(selected selection, steps []*clusterapply.Step) int {
	stepped := lists.Index(steps, func(step *clusterapply.Step) *resources.Object { return step.Desired })
	return len(lists.Filter(selected.changes, func(change *diff.Change) bool { return stepped[change.Desired] == nil }))
}

// recreates reports whether a manifest is a hook that needs a new object for each run.
func (r *request) recreates(o *resources.Object) bool {
	hook, _ := r.hook(o)
	return hook != nil && hook.Recreate
}

// isIdleHook reports whether an object is a hook that neither an install nor an upgrade runs.
func (r *request) isIdleHook(o *resources.Object) bool {
	hook, _ := r.hook(o)
	return hook != nil && !hook.Deploys()
}

// mayWrite reports whether a plan may write a manifest. The other hooks are only stored.
func (r *request) mayWrite(o *resources.Object) bool {
	hook, _ := r.hook(o)
	return hook == nil || hook.Deploys() || !r.NoHooks && hook.RunsIn(r.action)
}

// isLeftoverHook reports whether an object of no app is what an earlier run of a hook has left.
// A deploy takes that without consent only if it was left by a delete, or if no deploy would run it.
func isLeftoverHook(sc *scope, o, live *resources.Object) bool {
	r := sc.request
	return r.isHook(o) && r.isHook(live) && (sc.purpose != toDeploy || r.isIdleHook(o) || manifest.HasLabel(live, names.OrphanedLabel))
}

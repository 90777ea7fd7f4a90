package app

import (
	"cmp"
	"context"
	"slices"

	"github.com/deployer/deployer/internal/applying"
	helm "github.com/deployer/deployer/internal/hooks"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// hook is a manifest that Helm would run around a deploy.
type hook struct {
	*helm.Hook
	object *resources.Object
	change *planning.Change
}

// hook returns nil for an ordinary object.
func (r *request) hook(o *resources.Object) (*helm.Hook, error) {
	if r.kapp.IgnoreHelm {
		return nil, nil
	}
	return helm.ParseHook(o)
}

func (p *planner) splitHooks(objects []*resources.Object) (manifests []*resources.Object, hooks []hook) {
	for _, o := range objects {
		if parsed, _ := p.request.hook(o); parsed != nil {
			hooks = append(hooks, hook{Hook: parsed, object: o})
		} else {
			manifests = append(manifests, o)
		}
	}
	slices.SortStableFunc(hooks, func(a, b hook) int { return cmp.Compare(a.Weight, b.Weight) })
	return manifests, hooks
}

func (p *Plan) isHook(o *resources.Object) bool {
	parsed, _ := p.request.hook(o)
	return parsed != nil
}

// expectHooks tells the dry runs of what the hooks will have made by the time of the write.
func (p *planner) expectHooks(hooks []hook) {
	for _, h := range hooks {
		// A first deploy may yet turn out to be the upgrade of what it adopts.
		beforeFirst, _ := h.Runs(p.state.Record.Installing)
		if beforeUpgrade, _ := h.Runs(false); (beforeFirst || beforeUpgrade) && !h.DeleteOnSuccess {
			p.upcoming.Changes(h.object)
		}
	}
}

// runsHooks reports whether the deploy changes something, or follows one that did not finish.
func (p *planner) runsHooks() bool {
	known := p.state.digests.Content
	return !p.request.drift && (p.state.store != nil && !p.state.Record.Spec.LastChange.Succeeded() || known != "" && known != p.content ||
		slices.ContainsFunc(p.steps, func(step *applying.Step) bool { return step.ChangesContent() }))
}

// addHooks puts the install or upgrade hooks into stages around the other steps.
func (p *planner) addHooks(ctx context.Context, hooks []hook) error {
	if len(hooks) == 0 || !p.runsHooks() {
		return nil
	}
	install := p.state.Record.Installing && !p.takesOver && (p.state.store != nil || len(p.survey.live) == 0)
	hooks = slices.DeleteFunc(hooks, func(h hook) bool { return !h.RunsIn(install) })
	objects := make([]*resources.Object, len(hooks))
	for i, h := range hooks {
		if err := p.versions.Point(h.object, p.config); err != nil {
			return err
		}
		objects[i] = h.object
	}
	changes, err := p.planManifests(ctx, objects)
	if err != nil {
		return err
	}
	var before, after []hook
	for i, h := range hooks {
		h.change = changes[i]
		p.changes = append(p.changes, h.change)
		runsBefore, runsAfter := h.Runs(install)
		if runsBefore {
			first := h
			// It has to make room for its second run.
			first.Hook = new(*h.Hook)
			first.DeleteOnSuccess = h.DeleteOnSuccess || runsAfter
			before, h.change = append(before, first), secondRun(h.change)
		}
		if runsAfter {
			after = append(after, h)
		}
	}

	// Hooks live in the app's namespaces and may be of its kinds.
	firstStage := -len(before) - 2
	for _, step := range p.steps {
		if kind := manifest.Kind(step.Object()); len(before) > 0 && !step.Prune && (kind == manifest.Namespace || kind == manifest.CRD) {
			step.Stage = firstStage
		}
	}
	p.addStages(ctx, before, firstStage)
	p.addStages(ctx, after, 0)
	return nil
}

func secondRun(first *planning.Change) *planning.Change {
	second := *first
	second.Op, second.Live, second.Before, second.Replace = diff.Create, nil, nil, false
	return &second
}

// addStages gives each weight a stage after the given one. As in Helm, hooks are
// always awaited, and those that succeeded are deleted once all have run.
func (p *planner) addStages(ctx context.Context, hooks []hook, stage int) {
	for i, h := range hooks {
		if i == 0 || h.Weight != hooks[i-1].Weight {
			stage++
		}
		step := p.newStep(ctx, h.change)
		step.Hook, step.Stage, step.Wait, step.DeleteOnFailure = true, stage, clusterapply.Reconcile, h.DeleteOnFailure
		p.steps = append(p.steps, step)
	}
	for _, h := range hooks {
		if h.DeleteOnSuccess {
			cleanup := planning.Plain(diff.Change{Op: diff.Delete, Live: h.object, Notes: []string{"its hook-delete-policy removes it once it has run"}})
			step := applying.NewStep(cleanup, clusterapply.Deletion)
			step.Hook, step.Stage = true, stage+1
			p.steps = append(p.steps, step)
		}
	}
}

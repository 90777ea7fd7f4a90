package hooks

import (
	"cmp"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Manifest is a hook with its object.
type Manifest struct {
	*Hook
	Object *resources.Object
}

// Split separates the hooks from the ordinary manifests, and sorts them by weight.
func Split(objects []*resources.Object) (ordinary []*resources.Object, hooks []Manifest) {
	for _, o := range objects {
		if hook, _ := ParseHook(o); hook != nil {
			hooks = append(hooks, Manifest{hook, o})
		} else {
			ordinary = append(ordinary, o)
		}
	}
	slices.SortStableFunc(hooks, func(a, b Manifest) int { return cmp.Compare(a.Weight, b.Weight) })
	return ordinary, hooks
}

// Objects returns the hooks' manifests.
func Objects(hooks []Manifest) []*resources.Object {
	objects := make([]*resources.Object, len(hooks))
	for i, h := range hooks {
		objects[i] = h.Object
	}
	return objects
}

// Earlier returns the objects that hooks may have created, and not deleted, by
// the time that the ordinary objects are written.
func Earlier(hooks []Manifest, firstDeploy bool) []*resources.Object {
	return Objects(slices.DeleteFunc(slices.Clone(hooks), func(h Manifest) bool {
		// A first deploy that adopts a running app turns out to be an upgrade.
		beforeFirst, _ := h.Runs(firstDeploy)
		beforeUpgrade, _ := h.Runs(false)
		return !beforeFirst && !beforeUpgrade || h.DeleteOnSuccess
	}))
}

// Running returns the hooks of an install, or else those of an upgrade.
func Running(hooks []Manifest, install bool) []Manifest {
	return slices.DeleteFunc(slices.Clone(hooks), func(h Manifest) bool { return !h.RunsIn(install) })
}

// run is one execution of a hook.
type run struct {
	Hook
	step clusterapply.Step
}

// Around returns the ordinary steps with the hooks in stages before and after
// them. creates holds the step that creates each hook's object.
func Around(ordinary []*clusterapply.Step, hooks []Manifest, creates []*clusterapply.Step, install bool) []*clusterapply.Step {
	var before, after []run
	for i, h := range hooks {
		next := run{*h.Hook, *creates[i]}
		runsBefore, runsAfter := h.Runs(install)
		if runsBefore {
			// An object that runs twice must be deleted in between.
			next.DeleteOnSuccess = h.DeleteOnSuccess || runsAfter
			before, next = append(before, next), run{*h.Hook, secondRun(creates[i])}
		}
		if runsAfter {
			after = append(after, next)
		}
	}
	// Namespaces and CRDs go first of all, since a hook may need one.
	firstStage := -len(before) - 2
	for _, step := range ordinary {
		if kind := manifest.Kind(step.Object()); len(before) > 0 && !step.Prune && (kind == manifest.Namespace || kind == manifest.CRD) {
			step.Stage = firstStage
		}
	}
	return slices.Concat(ordinary, inStages(before, firstStage), inStages(after, 0))
}

func secondRun(first *clusterapply.Step) clusterapply.Step {
	second := *first.Change
	second.Op, second.Live, second.Before, second.Replace = diff.Create, nil, nil, false
	return clusterapply.Step{Change: &second}
}

// inStages gives each weight a stage after the given one. As in Helm, hooks are
// always awaited, and those that succeeded are deleted once all have run.
func inStages(runs []run, stage int) []*clusterapply.Step {
	var steps []*clusterapply.Step
	for i, r := range runs {
		if i == 0 || r.Weight != runs[i-1].Weight {
			stage++
		}
		r.step.Hook, r.step.Stage, r.step.Wait, r.step.DeleteOnFailure = true, stage, clusterapply.Reconcile, r.DeleteOnFailure
		steps = append(steps, &r.step)
	}
	for _, r := range runs {
		if r.DeleteOnSuccess {
			cleanup := &diff.Change{Op: diff.Delete, Live: r.step.Desired, Notes: []string{"its hook-delete-policy removes it once it has run"}}
			steps = append(steps, &clusterapply.Step{Change: cleanup, Wait: clusterapply.Deletion, Hook: true, Stage: stage + 1})
		}
	}
	return steps
}

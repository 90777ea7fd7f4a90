// Package dependency reads from an app's objects which of its steps must wait for
// which. The Config's change rules know only kinds, and give way to these.
package dependency

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// app is the objects and steps of one plan.
type app struct {
	// steps leaves out the hooks, which have stages of their own.
	steps []*clusterapply.Step
	// objects holds the manifests, and the live objects that are deleted.
	objects map[resources.Key]*resources.Object
	// workloads are those of the objects that run pods.
	workloads []*resources.Object
	// bindings are those that bind roles, by the key of each subject.
	bindings map[resources.Key][]*resources.Object
}

func newApp(steps []*clusterapply.Step, manifests []*resources.Object) *app {
	a := &app{objects: make(map[resources.Key]*resources.Object, len(manifests)), bindings: map[resources.Key][]*resources.Object{}}
	a.steps = slices.DeleteFunc(slices.Clone(steps), func(step *clusterapply.Step) bool { return step.Hook })
	for _, o := range manifests {
		a.add(o)
	}
	for _, step := range a.steps {
		a.add(step.Object())
	}
	return a
}

func (a *app) add(o *resources.Object) {
	key := o.Key()
	if a.objects[key] != nil {
		return
	}
	a.objects[key] = o
	if manifest.RunsPods(o) {
		a.workloads = append(a.workloads, o)
	}
	for _, subject := range manifest.Subjects(o) {
		a.bindings[subject] = append(a.bindings[subject], o)
	}
}

// Find returns the dependencies between steps. manifests are all the app's, the
// unchanged ones too. A prune that has to go before other changes gets a note that says why.
func Find(steps []*clusterapply.Step, manifests []*resources.Object) []clusterapply.Dependency {
	if len(steps) < 2 {
		return nil
	}
	a := newApp(steps, manifests)
	return slices.Concat(a.admission(), a.apiServices(), a.finalizers(), a.allocations(), a.references())
}

// where returns the steps that pass a test.
func (a *app) where(test func(*clusterapply.Step) bool) []*clusterapply.Step {
	return lists.Filter(a.steps, test)
}

// stepsOf returns the steps of some objects that pass a test.
func (a *app) stepsOf(keys sets.Set[resources.Key], test func(*clusterapply.Step) bool) []*clusterapply.Step {
	return a.where(func(step *clusterapply.Step) bool { return test(step) && keys.Has(step.Object().Key()) })
}

// objectsOf returns the objects whose kind passes a test, in a fixed order.
func (a *app) objectsOf(test func(schema.GroupKind) bool) []*resources.Object {
	var objects []*resources.Object
	for key, o := range a.objects {
		if test(key.GroupKind()) {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, manifest.Compare)
	return objects
}

func deletes(step *clusterapply.Step) bool {
	return step.Op == diff.Delete && step.Strategy != diff.Orphan
}

// stays reports whether a step writes its object or only waits for it.
func stays(step *clusterapply.Step) bool { return step.Op != diff.Delete && step.Desired != nil }

// goFirst makes a delete come before other steps, even if it is a prune, and says so in the plan.
func goFirst(step *clusterapply.Step, others []*clusterapply.Step, why string) []clusterapply.Dependency {
	if len(others) == 0 {
		return nil
	}
	step.Notes = append(step.Notes, fmt.Sprintf("it is deleted first, because %s %s", others[0].Object(), why))
	return []clusterapply.Dependency{{First: []*clusterapply.Step{step}, Then: others, EvenIfPrune: true}}
}

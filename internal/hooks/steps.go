package hooks

import (
	"cmp"
	"slices"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Planned is a hook with the step that would write it over what the cluster holds now.
type Planned struct {
	Manifest
	Step *clusterapply.Step
}

// Run is the hooks of one action.
type Run struct {
	Action Action
	// Hooks are in the order of Split.
	Hooks []Planned
	// Ordinary are the manifests whose objects must exist afterwards.
	Ordinary []*resources.Object
	// Again returns a step that creates an object, or updates it if it exists by then.
	// It is for a name that an earlier step has written.
	Again func(*resources.Object) *clusterapply.Step
}

// Around returns the ordinary steps with the hooks before and after them. Each hook
// has a stage of its own, so they run one at a time.
func (r Run) Around(ordinary []*clusterapply.Step) []*clusterapply.Step {
	var before, after []Planned
	s := sequence{Run: r, names: map[resources.Key]*name{}}
	for _, h := range r.Hooks {
		s.names[h.Object.Key()] = &name{hook: h, live: h.Step.Live}
		runsBefore, runsAfter := h.Runs(r.Action)
		if runsBefore {
			before = append(before, h)
		}
		if runsAfter {
			after = append(after, h)
		}
	}
	ordinary = s.noteShared(ordinary)

	s.runAll(before)
	s.moveBefore(ordinary)
	ordinary = s.rewriteShared(ordinary)
	s.runAll(after)
	if r.Action == Delete {
		s.release(ordinary, after)
	} else {
		s.restoreShared()
	}
	return slices.Concat(ordinary, s.steps)
}

// sequence is the hooks' steps while they are put together.
type sequence struct {
	Run
	names map[resources.Key]*name
	steps []*clusterapply.Step
	stage int
}

// name tracks what the steps so far have done to the object with one key. Several hooks and an ordinary
// object may have that key.
type name struct {
	// hook is the last hook with this key that has run. Until one has, it is any of them.
	hook Planned
	// live is the object that the cluster holds now, until a step deletes it.
	live *resources.Object
	// written means that an earlier step writes the object, so a step that was planned against the live object is out
	// of date. exists means that the steps so far leave a written object in place.
	written, exists bool
	// shared means that an ordinary object has the key too, and overwritten that a hook has since replaced that object.
	shared, overwritten bool
}

// noteShared marks the keys that a hook shares with an ordinary object. It returns the ordinary steps without those
// that prune an object with a hook's key or delete a live hook, since the hook's own steps handle that object.
func (s *sequence) noteShared(ordinary []*clusterapply.Step) []*clusterapply.Step {
	for _, o := range s.Ordinary {
		if n := s.names[o.Key()]; n != nil {
			n.shared = true
		}
	}
	return slices.DeleteFunc(slices.Clone(ordinary), func(step *clusterapply.Step) bool {
		n := s.names[step.Object().Key()]
		if n == nil || step.Op != diff.Delete {
			return false
		}
		n.shared = !step.Prune && !Is(step.Live)
		return !n.shared
	})
}

// runAll runs the hooks of one event. As in Helm, those that have succeeded are deleted once all have run.
func (s *sequence) runAll(hooks []Planned) {
	runs := lists.Map(hooks, s.run)
	s.stage++
	for i, h := range hooks {
		switch n := s.names[h.Object.Key()]; {
		case !n.exists:
		case h.DeleteOnSuccess:
			s.remove(n, "its hook-delete-policy removes it once it has run").Removes = runs[i]
		case n.shared && h.Recreate:
			s.remove(n, "it makes way for the ordinary object of its name")
		}
	}
}

func (s *sequence) run(h Planned) *clusterapply.Step {
	n, step := s.names[h.Object.Key()], new(*h.Step)
	if n.exists && h.Recreate {
		s.stage++
		s.remove(n, "it makes way for a hook of its name")
	}
	if n.written {
		step = s.Again(h.Object)
	} else if step.Replace {
		n.live = nil
	}
	n.hook, n.written, n.exists, n.overwritten = h, true, true, n.shared
	s.stage++
	s.add(step)
	step.Wait, step.DeleteOnFailure = clusterapply.Reconcile, h.DeleteOnFailure
	// Helm does not wait for a claim or a Deployment, which may need a later hook to become ready.
	if !DoesWork(h.Object) && (readiness.Judge{}).MayWait(h.Object) {
		step.Wait = ""
	}
	return step
}

func (s *sequence) add(step *clusterapply.Step) *clusterapply.Step {
	step.Hook, step.Stage = true, s.stage
	s.steps = append(s.steps, step)
	return step
}

// remove adds a step that deletes an object. If that is the object in the cluster now, it becomes the step's Live, so
// that the guards check it.
func (s *sequence) remove(n *name, why string) *clusterapply.Step {
	change := &diff.Change{Op: diff.Delete, Live: cmp.Or(n.live, n.hook.Object), Notes: []string{why}}
	n.live, n.exists = nil, false
	return s.add(&clusterapply.Step{Change: change, Wait: clusterapply.Deletion})
}

// moveBefore puts the steps so far before the ordinary ones, whose stage is 0.
func (s *sequence) moveBefore(ordinary []*clusterapply.Step) {
	for _, step := range s.steps {
		step.Stage -= s.stage + 1
	}
	// Namespaces and CRDs go first of all, since a hook may need one.
	for _, step := range ordinary {
		if kind := manifest.Kind(step.Object()); len(s.steps) > 0 && step.Op != diff.Delete && (kind == manifest.Namespace || kind == manifest.CRD) {
			step.Stage = -s.stage - 1
		}
	}
	s.stage = 0
}

// rewriteShared returns the ordinary steps with a new write of each object that an earlier hook has overwritten.
func (s *sequence) rewriteShared(ordinary []*clusterapply.Step) []*clusterapply.Step {
	for _, o := range s.overwritten() {
		ordinary = slices.DeleteFunc(ordinary, func(step *clusterapply.Step) bool { return step.Desired == o })
		step := s.Again(o)
		step.Notes = append(step.Notes, "a hook of the same name runs before it, so it is written anew")
		ordinary = append(ordinary, step)
	}
	for _, n := range s.names {
		if n.shared {
			n.written, n.exists, n.overwritten = true, true, false
		}
	}
	return ordinary
}

// restoreShared adds steps that write the ordinary objects again which the later hooks have overwritten.
func (s *sequence) restoreShared() {
	s.stage++
	for _, o := range s.overwritten() {
		s.add(s.Again(o)).Wait = ""
	}
}

func (s *sequence) overwritten() []*resources.Object {
	return slices.DeleteFunc(slices.Clone(s.Ordinary), func(o *resources.Object) bool {
		n := s.names[o.Key()]
		return n == nil || !n.overwritten
	})
}

// release adds the last steps of a delete, which orphan the hooks' remaining objects. As in Helm, a hook's object
// outlives the app unless its delete policy removes it, since it may hold a backup. A Namespace in which a post-delete
// hook runs is deleted after that hook.
func (s *sequence) release(ordinary []*clusterapply.Step, after []Planned) {
	s.stage++
	for _, h := range s.Hooks {
		if n := s.names[h.Object.Key()]; n.exists && !n.shared {
			n.exists = false
			s.add(&clusterapply.Step{Change: &diff.Change{Op: diff.Delete, Strategy: diff.Orphan, Live: h.Object}})
		}
	}
	inUse := lists.Map(after, func(h Planned) resources.Key { return manifest.NamespaceKey(h.Object.GetNamespace()) })
	for _, step := range ordinary {
		if slices.Contains(inUse, step.Object().Key()) {
			step.Stage = s.stage + 1
		}
	}
}

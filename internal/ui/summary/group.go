package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// entry is everything that the summary says about one step.
type entry struct {
	object *resources.Object
	op     diff.Op
	// effect is the step's most severe effect, not counting Refused.
	effect     Effect
	statements []statement
}

// statement is a changed field or a note, with the effect that decides its section. One whose effect is Changes may
// move to its object's section; see share.
type statement struct {
	Field
	effect Effect
}

func entriesOf(plan *app.Plan) []entry {
	var entries []entry
	shown := map[string]bool{}
	steps := withHooksInRunOrder(plan.Steps)
	for _, step := range steps {
		if step.Hook {
			// A hook has a step for each run and each removal, and the first run stands for
			// them all. Another hook of the same name is shown if it runs other images.
			if step.Op == diff.Delete {
				step = firstRun(steps, step)
			}
			id := fmt.Sprint(step.Object().Key(), imagesOf(step))
			if shown[id] {
				continue
			}
			shown[id] = true
		}
		entries = append(entries, newEntry(step, plan.Mode))
	}
	return entries
}

func withHooksInRunOrder(steps []*clusterapply.Step) []*clusterapply.Step {
	position := func(step *clusterapply.Step) int {
		if step.Hook {
			return step.Stage
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(steps), func(a, b *clusterapply.Step) int { return position(a) - position(b) })
}

func imagesOf(step *clusterapply.Step) []string {
	if step.After == nil {
		return nil
	}
	return lists.Map(imagesIn(nil, step.After.Object, Added), Field.identity)
}

func firstRun(steps []*clusterapply.Step, hook *clusterapply.Step) *clusterapply.Step {
	for _, step := range steps {
		if step.Hook && step.Op != diff.Delete && step.Object().Key() == hook.Object().Key() {
			return step
		}
	}
	return hook
}

func newEntry(step *clusterapply.Step, mode diff.Mode) entry {
	e := entry{object: step.Object(), op: step.Op, effect: effectOf(step)}
	e.statements = notesOf(step, e.effect)
	inPlace := e.effect == Changes
	for _, field := range fieldsOf(step.Change) {
		// Each run of a hook is a new Job, whose labels hold its new uid.
		if step.Hook && strings.Contains(field.Path, "controller-uid") {
			continue
		}
		effect := e.effect
		if inPlace {
			effect = effectOnPods(step.After, field, mode)
			e.effect = worse(e.effect, effect)
		}
		e.statements = append(e.statements, statement{field, effect})
	}
	for i, s := range e.statements {
		// If another field certainly restarts the pods, list this one there and not under MayRestart.
		if s.effect == MayRestart {
			e.statements[i].effect = e.effect
		}
	}
	if e.effect == MayRestart {
		e.statements = append(e.statements, statement{Field{Note: whyRestartIsOpen(step)}, MayRestart})
	}
	return e
}

// fieldsOf returns what an update changes, or the images that a new object brings.
func fieldsOf(change *diff.Change) []Field {
	switch {
	case change.After == nil || change.Op == diff.Delete:
		return nil
	case change.Before == nil && manifest.Kind(change.After) == manifest.CRD:
		return nil
	case change.Before == nil:
		return imagesIn(nil, change.After.Object, Added)
	}
	return comparer{crd: manifest.Kind(change.After) == manifest.CRD}.maps(nil, change.Before.Object, change.After.Object)
}

func worse(a, b Effect) Effect {
	return effects[min(slices.Index(effects, a), slices.Index(effects, b))]
}

// shared is a statement with the indexes of all the entries that have it. Its effect is its section.
type shared struct {
	statement
	entries []int
}

func share(entries []entry) []shared {
	var all []shared
	for i, e := range entries {
		all = append(all, lists.Map(e.statements, func(s statement) shared { return shared{s, []int{i}} })...)
	}
	alike := lists.GroupBy(all, func(s shared) string {
		e := entries[s.entries[0]]
		text := fmt.Sprintf("%s %s %s", e.op, s.effect, s.identity())
		// A hook that runs pods stands alone, with its events and images together.
		if s.effect == Hooks && manifest.PodSpecPath(manifest.Kind(e.object)) != nil {
			return fmt.Sprint(text, s.entries)
		}
		return text
	})
	return lists.Map(alike, func(same []shared) shared {
		s := shared{same[0].statement, slices.Compact(lists.Map(same, func(s shared) int { return s.entries[0] }))}
		// A plain change that only one object has goes to that object's section, so that the object is not listed twice.
		if s.effect == Changes && len(s.entries) == 1 {
			s.effect = entries[s.entries[0]].effect
		}
		return s
	})
}

// groupByObjects puts the statements that hold for the same set of objects into one group.
func groupByObjects(entries []entry) map[Effect][]Group {
	groups := map[Effect][]Group{}
	named := make([]bool, len(entries))
	for _, same := range lists.GroupBy(share(entries), func(s shared) string { return fmt.Sprint(s.effect, s.entries) }) {
		first, effect := same[0], same[0].effect
		group := Group{Op: entries[first.entries[0]].op, Fields: lists.Map(same, func(s shared) Field { return s.Field })}
		for _, i := range first.entries {
			group.Objects = append(group.Objects, entries[i].object)
			named[i] = named[i] || entries[i].effect == effect
		}
		groups[effect] = append(groups[effect], group)
	}
	for i, e := range entries {
		if !named[i] {
			groups[e.effect] = append(groups[e.effect], Group{Op: e.op, Objects: []*resources.Object{e.object}})
		}
	}
	return groups
}

// Package summary condenses a plan for people to read: disruptive changes come first, and a change that
// several objects share is listed once. It reads only the masked sides of a change. Package ui writes the
// result as text, Markdown and JSON.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Summary covers every step of a plan, and every field that it changes.
type Summary struct {
	// Namespace is the app's.
	Namespace string
	// Sections are in the order of their effects, and none is empty.
	Sections []Section
	// Remarks are the plan's notes that belong to no step, each on one line.
	Remarks []string

	plan *app.Plan
}

// Section holds the changes that have the same effect.
type Section struct {
	Effect Effect
	// Objects counts the distinct objects of the groups.
	Objects int
	Groups  []Group
}

// Group holds the fields that change in the same way in all of its objects. An object can be in several groups: one for
// the changes that only it has, and one for each set of objects that it shares a change with.
type Group struct {
	Op      diff.Op
	Objects []*resources.Object
	Fields  []Field
}

// Of sums a plan up.
func Of(plan *app.Plan) *Summary {
	s := &Summary{Namespace: plan.App.Namespace, Remarks: lists.Map(plan.Remarks, escape.Line), plan: plan}
	entries := entriesOf(plan)
	splitOffCommonEdits(entries)
	groups := groupByObjects(entries)
	for _, effect := range effects {
		if len(groups[effect]) > 0 {
			s.Sections = append(s.Sections, newSection(effect, groups[effect]))
		}
	}
	return s
}

func newSection(effect Effect, groups []Group) Section {
	keys := map[resources.Key]bool{}
	for i, group := range groups {
		groups[i].Fields = shorten(group.Fields)
		for _, o := range group.Objects {
			keys[o.Key()] = true
		}
	}
	// Hooks stay in the order in which they run.
	if effect != Hooks {
		slices.SortStableFunc(groups, func(a, b Group) int {
			return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(len(a.Objects), len(b.Objects)))
		})
	}
	return Section{Effect: effect, Objects: len(keys), Groups: groups}
}

func (g Group) weight() (most weight) {
	for _, field := range g.Fields {
		most = max(most, field.weight())
	}
	return most
}

// Totals is the last line of a plan. For one that updates or orphans, and deletes nothing, it says so, since a missing section is easy to doubt.
func (s *Summary) Totals() string {
	updates := slices.ContainsFunc(s.plan.Steps, func(step *clusterapply.Step) bool {
		return (step.Op == diff.Update || step.Strategy == diff.Orphan) && !step.Hook
	})
	text := Counts(s.plan)
	if !strings.HasPrefix(text, noChanges) {
		text = "Total: " + text
	}
	if updates && !slices.ContainsFunc(s.plan.Steps, mayDelete) {
		text += "; nothing is deleted"
	}
	return text
}

const noChanges = "No changes"

// Counts is as in "1 create, 74 update, 1 delete, 62 unchanged", in the words of the history.
func Counts(plan *app.Plan) string {
	ops := map[diff.Op]int{}
	hooks, orphans := map[resources.Key]bool{}, 0
	for _, step := range plan.Steps {
		switch {
		case step.Hook:
			hooks[step.Object().Key()] = true
		case step.Strategy == diff.Orphan:
			orphans++
		default:
			ops[step.Op]++
		}
	}
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, text))
		}
	}
	add(ops[diff.Create], "create")
	add(ops[diff.Update], "update")
	add(ops[diff.Delete], "delete")
	add(orphans, "orphan")
	add(len(hooks), plural(len(hooks), "hook"))
	if len(parts) == 0 {
		parts = []string{noChanges}
	}
	add(ops[diff.Noop]+ops[diff.Exists], "to wait for")
	add(plan.Unchanged, "unchanged")
	return strings.Join(parts, ", ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

func count(n int, noun string) string { return fmt.Sprintf("%d %s", n, plural(n, noun)) }

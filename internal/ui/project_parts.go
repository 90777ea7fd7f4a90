package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// part is a set of steps of one app that are the same on several clusters, and so are printed once.
type part struct {
	// on are those clusters' plans.
	on []*appset.AppPlan
	// plan has only the part's steps, taken from the plan of the first cluster.
	plan *app.Plan
	// further means that an earlier part has other steps for some of the clusters.
	further bool
}

// partsOf returns the parts of the apps that change, with removals last, and one for each app that does not.
func partsOf(plan *appset.Plan) (changed, unchanged []part) {
	type likeness struct {
		heading string
		idle    bool
	}
	for _, apps := range lists.GroupBy(plan.Apps, func(a *appset.AppPlan) likeness {
		return likeness{appHeading(a, "") + origin(a.Plan), len(a.Steps) == 0 && !a.Removes}
	}) {
		if first := apps[0]; len(first.Steps) > 0 || first.Removes {
			changed = append(changed, withRemarks(splitByClusters(apps), apps)...)
		} else {
			unchanged = append(unchanged, withRemarks([]part{{on: apps, plan: first.Plan}}, apps)...)
		}
	}
	return changed, unchanged
}

// splitByClusters gives one part to each set of clusters that share steps, the largest set first.
func splitByClusters(apps []*appset.AppPlan) (parts []part) {
	type placed struct {
		step *clusterapply.Step
		on   *appset.AppPlan
	}
	var steps []placed
	var bare []*appset.AppPlan
	for _, a := range apps {
		steps = append(steps, lists.Map(a.Steps, func(step *clusterapply.Step) placed { return placed{step, a} })...)
		if len(a.Steps) == 0 {
			bare = append(bare, a)
		}
	}
	if len(apps) == 1 || len(steps) == 0 {
		return []part{{on: apps, plan: apps[0].Plan}}
	}
	clustersOf := func(same []placed) []*appset.AppPlan {
		return slices.Compact(lists.Map(same, func(p placed) *appset.AppPlan { return p.on }))
	}
	// If one cluster could not dry-run a create, its object lacks the defaults that the other servers added. That
	// create is then compared on all clusters by the body that is sent.
	unjudged := map[string]*clusterapply.Step{}
	for _, p := range steps {
		if p.step.Op == diff.Create && p.step.Accuracy != "" {
			unjudged[writeText(p.step)] = p.step
		}
	}
	alike := lists.GroupBy(steps, func(p placed) string {
		if other := unjudged[writeText(p.step)]; other != nil && p.step.Sent != nil {
			step, change := *p.step, *p.step.Change
			step.Change, change.After, change.Accuracy = &change, change.Sent, other.Accuracy
			return stepText(&step)
		}
		return stepText(p.step)
	})
	for _, shared := range lists.GroupBy(alike, func(same []placed) string { return contextList(clustersOf(same)) }) {
		on := clustersOf(shared[0])
		plan := *on[0].Plan
		plan.Steps = lists.Map(shared, func(same []placed) *clusterapply.Step {
			// If any cluster's diff is unverified or approximate, show that one, so that the output does
			// not overstate its accuracy.
			return same[max(slices.IndexFunc(same, func(p placed) bool { return p.step.Accuracy != "" }), 0)].step
		})
		parts = append(parts, part{on: on, plan: &plan})
	}
	if len(bare) > 0 {
		parts = append(parts, part{on: bare, plan: bare[0].Plan})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(len(b.on), len(a.on)) })
	seen := map[*appset.AppPlan]bool{}
	for i, p := range parts {
		for _, a := range p.on {
			parts[i].further, seen[a] = parts[i].further || seen[a], true
		}
	}
	return parts
}

// withRemarks moves all remarks of an app to its first part. A remark that applies to other clusters than that part's
// is prefixed with their names.
func withRemarks(parts []part, apps []*appset.AppPlan) []part {
	for i, p := range parts {
		parts[i].plan = new(*p.plan)
		parts[i].plan.Remarks = nil
	}
	all := slices.Concat(lists.Map(apps, func(a *appset.AppPlan) []string { return a.Remarks })...)
	for _, same := range lists.GroupBy(all, func(remark string) string { return remark }) {
		remark := same[0]
		on := slices.DeleteFunc(slices.Clone(apps), func(a *appset.AppPlan) bool { return !slices.Contains(a.Remarks, remark) })
		if !slices.Equal(on, parts[0].on) {
			remark = "on " + contextList(on) + ": " + remark
		}
		parts[0].plan.Remarks = append(parts[0].plan.Remarks, remark)
	}
	return parts
}

// stepText returns a key that is equal for steps that make the same change on two clusters, even if unchanged fields differ.
func stepText(step *clusterapply.Step) string {
	text := fmt.Sprintln(writeText(step), step.Strategy, step.Wait, marks(step), remarks(step.Change))
	if step.Op == diff.Delete {
		return text
	}
	changed, err := diffText(step.Change, View{Context: 1})
	if err != nil {
		return fmt.Sprintf("%p", step)
	}
	lines := []string{text}
	for line := range strings.Lines(changed) {
		// An app's label has another value on each cluster.
		if !strings.HasPrefix(line, " ") && !strings.Contains(line, names.AppLabel+":") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

func contextList(apps []*appset.AppPlan) string {
	return strings.Join(lists.Map(apps, func(a *appset.AppPlan) string { return a.Context }), ", ")
}

// appHeading returns text such as "App 'shop' → europe, america: namespace shop, ssa mode".
func appHeading(a *appset.AppPlan, contexts string) string {
	text := fmt.Sprintf("App '%s' → %s: namespace %s", a.App.Name, contexts, a.App.Namespace)
	switch {
	case a.Orphans():
		return text + ". It is forgotten, and its objects stay"
	case a.Left:
		return text + ". It has left the file, and is DELETED"
	case a.Removes:
		return text + ". It is DELETED"
	case a.Joins():
		return fmt.Sprintf("%s, %s mode. It joins the project", text, a.Mode)
	}
	return fmt.Sprintf("%s, %s mode", text, a.Mode)
}

func (p part) heading() string {
	if p.further {
		return oneLine(fmt.Sprintf("App '%s' → %s, in addition", p.plan.App.Name, contextList(p.on)))
	}
	return oneLine(appHeading(p.on[0], contextList(p.on)))
}

// origin returns the chart and the commit, or "" if an earlier part has shown them.
func (p part) origin() string {
	if p.further {
		return ""
	}
	return origin(p.plan)
}

// unchangedLine returns text such as "shop → europe, america: namespace shop".
func (p part) unchangedLine() string {
	text := fmt.Sprintf("%s → %s: namespace %s", p.plan.App.Name, contextList(p.on), p.plan.App.Namespace)
	if p.on[0].Joins() {
		text += "; it joins the project"
	}
	return oneLine(strings.Join(append([]string{text}, p.plan.Remarks...), "; "))
}

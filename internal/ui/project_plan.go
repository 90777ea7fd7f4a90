package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
)

// SetPlan prints the plan of an app that is alone as Plan does. Of a project it prints the clusters, a line for each unchanged
// app, and each change once for all the clusters that have it.
func (u *UI) SetPlan(plan *appset.Plan, view View) error {
	if one := plan.Alone(); one != nil {
		return u.Plan(one, view)
	}
	heading := []span{{bold, projectHeading(plan)}}
	if len(plan.TakesBack) > 0 {
		heading = append(heading, plain("\n  "+oneLine("takes back "+Count(len(plan.TakesBack), "run")+": "+fewNames(plan.TakesBack))))
	}
	for _, line := range waveLines(plan) {
		heading = append(heading, plain("\n  "+line))
	}
	u.lines(u.results, paragraph, heading...)
	u.forecast(projectForecast(plan))
	changed, unchanged := partsOf(plan)
	if len(unchanged) > 0 {
		u.lines(u.results, paragraph, span{bold, "Unchanged\n"}, plain(indent("  ", lists.Map(unchanged, part.unchangedLine)...)))
	}
	for _, p := range changed {
		title := span{cyan, "== " + p.heading()}
		if p.on[0].Removes {
			title.color = red
		}
		u.lines(u.results, paragraph, title, plain(strings.TrimSuffix("\n"+p.origin(), "\n")))
		if err := u.summaryBody(p.plan, summary.Of(p.plan), view); err != nil {
			return err
		}
	}
	for _, n := range plan.Namespaces {
		u.lines(u.results, paragraph, span{red, fmt.Sprintf(
			"== Namespace '%s' → %s: the instance created it, so it is DELETED last if nothing else is in it", n.Name, oneLine(n.Context))})
	}
	u.lines(u.results, paragraph, span{bold, projectTotals(plan)})
	// Where stdout gets only the data, none of those lines is shown.
	if !u.Decorated() && view.Table {
		return u.table(u.projectChangeTable(plan))
	}
	return nil
}

// projectChangeTable is the change table of all apps, with the context and the app before each row.
func (u *UI) projectChangeTable(plan *appset.Plan) table {
	t := u.changeTable(wholePlan(plan).Steps)
	t.columns = append(titled("Context", "App"), t.columns...)
	row := 0
	for _, a := range plan.Apps {
		for range a.Steps {
			t.rows[row] = append([]string{a.Context, a.App.Name}, t.rows[row]...)
			row++
		}
	}
	return t
}

func projectHeading(plan *appset.Plan) string {
	heading := fmt.Sprintf("Project '%s', environment %s", plan.Project, plan.Environment)
	if plan.Instance != "" {
		heading += ", instance " + plan.Instance
	}
	return heading
}

// waves returns the apps of each wave, and of each cluster in it, the lowest wave first.
func waves(plan *appset.Plan) [][][]*appset.AppPlan {
	clusters := lists.GroupBy(plan.Apps, func(a *appset.AppPlan) string { return a.Context })
	slices.SortStableFunc(clusters, func(a, b []*appset.AppPlan) int { return a[0].Wave - b[0].Wave })
	return lists.GroupBy(clusters, func(apps []*appset.AppPlan) int { return apps[0].Wave })
}

// waveLines returns lines such as "wave 2: europe (https://eu.example.com), america (https://us.example.com)".
func waveLines(plan *appset.Plan) []string {
	all := waves(plan)
	return lists.Map(all, func(wave [][]*appset.AppPlan) string {
		text := strings.Join(lists.Map(wave, func(apps []*appset.AppPlan) string { return apps[0].Context + " (" + apps[0].Server + ")" }), ", ")
		if len(all) > 1 {
			text = fmt.Sprintf("wave %d: %s", wave[0][0].Wave, text)
		}
		return oneLine(text)
	})
}

// wholePlan holds the steps of all apps, for counting them.
func wholePlan(plan *appset.Plan) *app.Plan {
	whole := &app.Plan{}
	for _, a := range plan.Apps {
		whole.Steps, whole.Unchanged = append(whole.Steps, a.Steps...), whole.Unchanged+a.Unchanged
	}
	return whole
}

// projectTotals returns text such as "3 apps on 2 clusters, deleting old: 4 create, 2 delete, 60 unchanged".
func projectTotals(plan *appset.Plan) string {
	apps := lists.GroupBy(plan.Apps, func(a *appset.AppPlan) app.Ref { return a.App })
	clusters := lists.GroupBy(plan.Apps, func(a *appset.AppPlan) string { return a.Context })
	text := Count(len(apps), "app") + " on " + Count(len(clusters), "cluster")
	verb := "deleting"
	if slices.ContainsFunc(plan.Apps, (*appset.AppPlan).Orphans) {
		verb = "orphaning"
	}
	mention := func(words string, pick func(*appset.AppPlan) bool) {
		picked := slices.DeleteFunc(slices.Clone(apps), func(same []*appset.AppPlan) bool { return !slices.ContainsFunc(same, pick) })
		if len(picked) > 0 {
			text += ", " + words + " " + fewNames(lists.Map(picked, func(same []*appset.AppPlan) string { return same[0].App.Name }))
		}
	}
	mention(verb, func(a *appset.AppPlan) bool { return a.Removes })
	mention("renaming to", (*appset.AppPlan).Renames)
	mention("with edits by hand in", func(a *appset.AppPlan) bool { return a.Edited })
	return text + ": " + summary.Counts(wholePlan(plan))
}

// SetHasChanges reports whether a plan changes an object's content, or in a project deletes or renames an app or has found an edit.
func SetHasChanges(plan *appset.Plan) bool {
	if one := plan.Alone(); one != nil {
		return HasChanges(one)
	}
	return len(plan.Namespaces) > 0 || slices.ContainsFunc(plan.Apps, func(a *appset.AppPlan) bool { return a.Removes || a.Renames() || a.Edited || HasChanges(a.Plan) })
}

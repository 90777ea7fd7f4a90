package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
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
		u.lines(u.results, paragraph, span{bold, "Unchanged\n"}, plain(indent(strings.Join(lists.Map(unchanged, part.unchangedLine), "\n"), "  ")))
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
	for _, line := range namespaceLines(plan) {
		u.lines(u.results, paragraph, span{red, "== " + line})
	}
	u.lines(u.results, paragraph, span{bold, projectTotals(plan)})
	return nil
}

// SetMermaid draws the steps of an app that is alone, or else the waves, their clusters, and the order of the apps on each.
func (u *UI) SetMermaid(plan *appset.Plan) {
	if one := plan.Alone(); one != nil {
		var labels []string
		var next [][]int
		if one.Mode != "" { // Files that are only compared have no order.
			labels, next = one.Order()
		}
		u.Mermaid(one.Steps, labels, next)
		return
	}
	var chart strings.Builder
	chart.WriteString("flowchart TD\n")
	for w, wave := range waves(plan) {
		fmt.Fprintf(&chart, "  subgraph w%d[\"wave %d\"]\n", w, wave[0][0].Wave)
		for c, apps := range wave {
			fmt.Fprintf(&chart, "    subgraph w%dc%d[\"%s\"]\n", w, c, mermaidText(apps[0].Context))
			for _, a := range apps {
				label := a.App.Name + ": " + totals(a.Plan)
				if a.Removes && !a.Orphans() {
					label = "delete " + label
				}
				fmt.Fprintf(&chart, "      n%d[\"%s\"]\n", slices.Index(plan.Apps, a), mermaidText(label))
			}
			chart.WriteString("    end\n")
		}
		if chart.WriteString("  end\n"); w > 0 {
			fmt.Fprintf(&chart, "  w%d --> w%d\n", w-1, w)
		}
	}
	order := plan.Order()
	for i, before := range order {
		for _, j := range before {
			// An arrow that two others imply would only clutter the chart.
			if !slices.ContainsFunc(before, func(k int) bool { return slices.Contains(order[k], j) }) {
				fmt.Fprintf(&chart, "  n%d --> n%d\n", j, i)
			}
		}
	}
	u.block(u.stdout, plain(chart.String()))
}

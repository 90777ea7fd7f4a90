package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
)

// Mermaid draws the apply order. The first vertices are the steps, and the rest are groups.
func (u *UI) Mermaid(steps []*clusterapply.Step, labels []string, next [][]int) {
	var chart strings.Builder
	chart.WriteString("flowchart TD\n")
	for i, step := range steps {
		fmt.Fprintf(&chart, "  n%d[\"%s\"]\n", i, mermaidText(writeText(step)))
	}
	// A group without both incoming and outgoing edges does not affect the order, so it is left out.
	entered := make([]bool, len(next))
	for _, targets := range next {
		for _, to := range targets {
			entered[to] = true
		}
	}
	shown := func(i int) bool { return i < len(steps) || entered[i] && len(next[i]) > 0 }
	for i := len(steps); i < len(next); i++ {
		if shown(i) {
			fmt.Fprintf(&chart, "  n%d([\"%s\"])\n", i, mermaidText(labels[i]))
		}
	}
	for from, targets := range next {
		for _, to := range targets {
			if shown(from) && shown(to) {
				fmt.Fprintf(&chart, "  n%d --> n%d\n", from, to)
			}
		}
	}
	u.block(u.stdout, plain(chart.String()))
}

// mermaidText is never empty, since Mermaid rejects an empty label.
func mermaidText(text string) string {
	return cmp.Or(escapeRunes(text, "#%d;"), " ")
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
				label := a.App.Name + ": " + summary.Counts(a.Plan)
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

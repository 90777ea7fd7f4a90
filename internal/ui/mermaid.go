package ui

import (
	"cmp"
	"fmt"
	"strings"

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

package main

import (
	"fmt"
	"strings"
)

// report gives each app's figures, and the targets of deployer's results.
func report(all results, targets func(*result) []target) string {
	var text strings.Builder
	for _, group := range all.byApp() {
		fmt.Fprintf(&text, "\n### %s\n\n%s", title(group[0]), figuresTable(group))
		var own results
		for _, r := range group {
			if isDeployer(r.tool) {
				own = append(own, r)
			}
			if r.err != nil {
				fmt.Fprintf(&text, "\n%s **failed** before it had run every step.\n", r.tool)
			}
		}
		if len(own) > 0 {
			text.WriteString("\n" + targetsTable(own, targets))
		}
	}
	return text.String()
}

func title(r *result) string {
	size := fmt.Sprintf("%d objects", r.objects)
	switch {
	case r.objects == 0:
		return r.app
	case r.app == fmt.Sprint(r.objects):
		return size
	}
	return r.app + ", " + size
}

func figuresTable(group results) string {
	header := []string{""}
	for _, s := range group.steps() {
		header = append(header, string(s))
	}
	var rows [][]string
	for _, r := range group {
		row := []string{r.tool}
		for _, s := range group.steps() {
			cell := "-"
			if f, measured := r.steps[s]; measured {
				cell = fmt.Sprintf("%.2f s (%.2f), %.0f MB, %d / %d", f.wall.Seconds(), f.cpu.Seconds(), f.megabytes(), f.requests, f.writes)
			}
			if roundTrips := r.steps[s].roundTrips; roundTrips > 0 {
				cell += fmt.Sprintf(", %d in sequence", roundTrips)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return table(header, rows)
}

func targetsTable(own results, targets func(*result) []target) string {
	header := []string{"target"}
	var rows [][]string
	for _, r := range own {
		header = append(header, r.tool)
		for i, t := range targets(r) {
			if i == len(rows) {
				rows = append(rows, []string{t.name})
			}
			rows[i] = append(rows[i], t.String())
		}
	}
	return table(header, rows)
}

func table(header []string, rows [][]string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	text := line(header) + strings.Repeat("| --- ", len(header)) + "|\n"
	for _, row := range rows {
		text += line(row)
	}
	return text
}

package main

import (
	"fmt"
	"runtime"
	"strings"
)

func (b *bench) report(all results) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s/%s, %d cores. Create runs once. Other steps show the median time of %d runs, and their highest memory and counts.\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.runs)
	for _, group := range all.byApp() {
		fmt.Fprintf(&text, "\n### %s\n\n%s", title(group[0]), figuresTable(group))
		var own results
		for _, r := range group {
			if r.tool == deployer || r.tool == deployerSSA {
				own = append(own, r)
			}
			if r.err != nil {
				fmt.Fprintf(&text, "\n%s **failed** before it had run every step.\n", r.tool)
			} else if r.roundTrips > 0 {
				fmt.Fprintf(&text, "\nWith %s added to each request, an unchanged deploy takes %s %.2f s.\n", b.delay, r.tool, r.delayedWall.Seconds())
			}
		}
		if len(own) > 0 {
			text.WriteString("\n" + targetsTable(all, own))
		}
	}
	return text.String()
}

func title(r *result) string {
	size := fmt.Sprintf("%d objects", r.objects)
	if r.app == fmt.Sprint(r.objects) {
		return size
	}
	return r.app + ", " + size
}

func figuresTable(group results) string {
	var rows [][]string
	for _, s := range allSteps {
		for _, r := range group {
			if f, measured := r.steps[s]; measured {
				rows = append(rows, []string{
					string(s), r.tool, fmt.Sprintf("%.3f s", f.wall.Seconds()), fmt.Sprintf("%.0f MB", f.megabytes()),
					fmt.Sprint(f.requests), fmt.Sprint(f.writes),
				})
			}
		}
	}
	return table([]string{"step", "tool", "time", "peak memory", "requests", "writes"}, rows)
}

func targetsTable(all, own results) string {
	header := []string{"target"}
	var rows [][]string
	for _, r := range own {
		header = append(header, r.tool)
		for i, t := range all.targets(r) {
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

package main

import (
	"cmp"
	"fmt"
	"html"
	"strings"
)

const (
	panelWidth = 420
	labelWidth = 100
	barWidth   = 240
	rowHeight  = 22
	peerColour = "#868e96"
)

var barColours = map[string]string{
	deployer: "#0b6bcb", deployerSSA: "#5aa2ea",
}

// drawChart draws, for each app, a panel of bars per step, two panels abreast.
func drawChart(all results) string {
	var body strings.Builder
	top := 0
	for _, group := range all.byApp() {
		fmt.Fprintf(&body, `<text x="10" y="%d" font-size="16" font-weight="bold">%s: wall time, shorter is better</text>`+"\n",
			top+26, html.EscapeString(title(group[0])))
		top += 40
		panelHeight := (len(group) + 2) * rowHeight
		for i, s := range group.steps() {
			fmt.Fprintf(&body, "<g transform=\"translate(%d %d)\">\n%s</g>\n", 10+i%2*panelWidth, top+i/2*panelHeight, drawPanel(group, s))
		}
		top += (len(group.steps()) + 1) / 2 * panelHeight
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#212529">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, 2*panelWidth, top, body.String())
}

// drawPanel scales the bars to the step's slowest tool.
func drawPanel(group results, s step) string {
	var slowest float64
	for _, r := range group {
		slowest = max(slowest, r.steps[s].wall.Seconds())
	}
	var panel strings.Builder
	fmt.Fprintf(&panel, `<text y="15" font-weight="bold">%s</text>`+"\n", s)
	y := 0
	for _, r := range group {
		f, measured := r.steps[s]
		if !measured {
			continue
		}
		y += rowHeight
		width := max(1, barWidth*f.wall.Seconds()/slowest)
		fmt.Fprintf(&panel, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.1f" y="%[1]d">%.2[8]f s</text>`+"\n",
			y+15, r.tool, labelWidth, y+2, width, cmp.Or(barColours[r.tool], peerColour), labelWidth+width+6, f.wall.Seconds())
	}
	return panel.String()
}

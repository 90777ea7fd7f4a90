package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
)

// summaryMarkdown starts a page with a summary.
func summaryMarkdown(page *strings.Builder, plan *app.Plan, target Target) {
	s := summary.Of(plan)
	if plan.Mode != "" {
		fmt.Fprintf(page, "### %s\n\n", markdownText(destination(plan, target)))
	}
	if text := origin(plan); text != "" {
		page.WriteString(markdownText(text) + "\n\n")
	}
	fmt.Fprintf(page, "**%s**\n%s", s.Totals(), markdownRefusal(plan.Refusal))
	page.WriteString(markdownForecast(forecastOf(plan)))
	page.WriteString(markdownSections(pageLimit-page.Len(), s)[0])
}

const (
	// sectionOverhead is the bytes reserved for a section's title, its fence and its "Left out for length" line.
	sectionOverhead = 200
	// markdownWidth keeps one line, such as the removed fields of a CRD, from filling the page.
	markdownWidth = 2000
)

// markdownSections returns the body of each summary. Together they take at most
// budget bytes, for which the least important lines of all are left out first.
func markdownSections(budget int, summaries ...*summary.Summary) []string {
	blocks := lists.Map(summaries, blocksOf)
	var all []*summaryLine
	for _, block := range slices.Concat(blocks...) {
		budget -= sectionOverhead
		for i := range block.lines {
			all = append(all, &block.lines[i])
		}
	}
	slices.SortStableFunc(all, func(a, b *summaryLine) int { return cmp.Compare(a.rank, b.rank) })
	fits := map[*summaryLine]bool{}
	for _, line := range all {
		line.text = truncate(line.text, markdownWidth)
		// Backticks in a line can make both ends of its fence longer.
		budget -= len(line.text) + len("\n") + 2*strings.Count(line.text, "`")
		fits[line] = budget >= 0
	}
	return lists.Map(blocks, func(blocks []summaryBlock) string {
		return strings.Join(lists.Map(blocks, func(block summaryBlock) string { return block.markdown(fits) }), "")
	})
}

// markdown puts the lines into a code block, so that text from a manifest is never read as markup.
func (s summaryBlock) markdown(fits map[*summaryLine]bool) string {
	var kept []string
	var objects, fields, details int
	for i, line := range s.lines {
		switch {
		case fits[&s.lines[i]]:
			kept = append(kept, line.text)
		case line.rank >= hurtingDetail:
			details++
		case strings.HasPrefix(line.text, "    "):
			fields++
		default:
			objects++
		}
	}
	text := "\n#### " + s.title + "\n"
	if len(kept) > 0 {
		text += "\n" + fence("diff", strings.Join(kept, "\n"))
	}
	var lost []string
	for i, n := range []int{objects, fields, details} {
		if n > 0 {
			lost = append(lost, Count(n, "line")+" of "+[]string{"objects", "fields", "long values"}[i])
		}
	}
	if len(lost) > 0 {
		text += leftOut(strings.Join(lost, ", "))
	}
	return text
}

package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/appset"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// bulletsLimit is the bytes that a list of clusters or apps may take of a page.
const bulletsLimit = 6000

// SetMarkdown prints a plan as one comment for a pull request.
func (u *UI) SetMarkdown(plan *appset.Plan, view View) error {
	if one := plan.Alone(); one != nil {
		return u.Markdown(one, view)
	}
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n%s", markdownText(projectHeading(plan)), bullets(waveLines(plan), "wave"))
	fmt.Fprintf(&page, "\n**%s**\n%s", markdownText(projectTotals(plan)), markdownRefusal(plan.Refusal))
	page.WriteString(markdownForecast(projectForecast(plan)))
	changed, unchanged := partsOf(plan)
	if len(unchanged) > 0 {
		page.WriteString("\n### Unchanged\n\n" + bullets(lists.Map(unchanged, part.unchangedLine), "app"))
	}
	// Headings get half of the room, so that the apps that are shown have lines to show.
	shown, rest := mostImportant(changed, (pageLimit-page.Len())/2)
	var others string
	if len(rest) > 0 {
		others = fmt.Sprintf("\n### %s\n\n", Count(len(rest), "more app")) + bullets(lists.Map(rest, func(p part) string {
			return p.plan.App.Name + " → " + contextList(p.on) + ": " + summary.Counts(p.plan)
		}), "app")
	}
	headings := lists.Map(shown, part.markdownHeading)
	budget := pageLimit - page.Len() - len(strings.Join(headings, "")) - len(others)
	for i, body := range markdownSections(budget, lists.Map(shown, func(p part) *summary.Summary { return summary.Of(p.plan) })...) {
		page.WriteString(headings[i] + body)
	}
	page.WriteString(others)
	for _, p := range shown {
		if !view.Diff || view.DiffByDefault || page.Len() > pageLimit {
			break
		}
		fmt.Fprintf(&page, "\n### Diffs: %s\n", markdownText(p.plan.App.Name+" → "+contextList(p.on)))
		if err := markdownDiffs(&page, p.plan.Steps, view); err != nil {
			return err
		}
	}
	u.block(u.stdout, plain(page.String()))
	return nil
}

func (p part) markdownHeading() string {
	return strings.TrimRight("\n### "+markdownText(p.heading())+"\n\n"+markdownText(p.origin()), "\n") + "\n"
}

func bullets(lines []string, noun string) string {
	return linesWithin(bulletsLimit, lists.Map(lines, func(line string) string { return "- " + markdownText(truncate(line, markdownWidth)) }), noun)
}

// mostImportant returns, in their order, the parts whose headings fit the budget. Those that delete get room first, then those that can hurt.
func mostImportant(parts []part, budget int) (shown, rest []part) {
	sizes, ranks := map[*app.Plan]int{}, map[*app.Plan]rank{}
	for _, p := range parts {
		blocks := blocksOf(summary.Of(p.plan))
		sizes[p.plan], ranks[p.plan] = len(p.markdownHeading())+len(blocks)*sectionOverhead, otherDetail
		for _, block := range blocks {
			for _, line := range block.lines {
				ranks[p.plan] = min(ranks[p.plan], line.rank)
			}
		}
		if slices.ContainsFunc(p.plan.Steps, func(step *clusterapply.Step) bool { return step.Op == diff.Delete }) {
			ranks[p.plan] = hurtingObject - 1
		}
	}
	fits := map[*app.Plan]bool{}
	for _, p := range slices.SortedStableFunc(slices.Values(parts), func(a, b part) int { return cmp.Compare(ranks[a.plan], ranks[b.plan]) }) {
		budget -= sizes[p.plan]
		if fits[p.plan] = budget >= 0; budget < 0 {
			rest = append(rest, p)
		}
	}
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !fits[p.plan] }), rest
}

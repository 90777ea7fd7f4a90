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
	// The names of the deleted apps may be cut, and the counts after them may not.
	counts := ": " + totals(wholePlan(plan))
	all := truncate(strings.TrimSuffix(projectTotals(plan), counts), markdownWidth) + counts
	fmt.Fprintf(&page, "\n**%s**\n%s", markdownText(all), markdownRefusal(&app.Plan{Refusal: plan.Refusal}))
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
			return p.plan.App.Name + " → " + contextList(p.on) + ": " + totals(p.plan)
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
	var list strings.Builder
	for i, line := range lines {
		if list.Len() > bulletsLimit {
			return list.String() + "\nLeft out for length: " + Count(len(lines)-i, noun) + ".\n"
		}
		list.WriteString("- " + markdownText(truncate(line, markdownWidth)) + "\n")
	}
	return list.String()
}

// mostImportant returns, in their order, the parts whose headings fit the budget. Those that delete get room first, then those that can hurt.
func mostImportant(parts []part, budget int) (shown, rest []part) {
	type weighed struct {
		index, size int
		rank        rank
	}
	var all []weighed
	for i, p := range parts {
		one := weighed{i, len(p.markdownHeading()), otherDetail}
		for _, block := range blocksOf(summary.Of(p.plan)) {
			one.size += sectionOverhead
			for _, line := range block.lines {
				one.rank = min(one.rank, line.rank)
			}
		}
		if slices.ContainsFunc(p.plan.Steps, func(step *clusterapply.Step) bool { return step.Op == diff.Delete }) {
			one.rank = hurtingObject - 1
		}
		all = append(all, one)
	}
	slices.SortStableFunc(all, func(a, b weighed) int { return cmp.Compare(a.rank, b.rank) })
	fits := make([]bool, len(parts))
	for _, one := range all {
		budget -= one.size
		if fits[one.index] = budget >= 0; budget < 0 {
			rest = append(rest, parts[one.index])
		}
	}
	for i, p := range parts {
		if fits[i] {
			shown = append(shown, p)
		}
	}
	return shown, rest
}

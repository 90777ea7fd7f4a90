package ui

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// A pull request comment on GitHub holds 65,536 characters. These keep a page within that.
const (
	pageLimit    = 60000
	tableLimit   = 25000
	refusalLimit = 10000
)

// Markdown prints a plan as a comment for a pull request.
func (u *UI) Markdown(plan *app.Plan, view View) error {
	var page strings.Builder
	if u.style.Summaries && view.Table {
		summaryMarkdown(&page, plan, view.Target)
		view.Diff = view.Diff && !view.DiffByDefault
	} else {
		u.tableMarkdown(&page, plan, view)
	}
	// The line diffs get only the room that is left.
	if view.Diff {
		if err := markdownDiffs(&page, plan.Steps, view); err != nil {
			return err
		}
	}
	u.block(u.stdout, plain(page.String()))
	return nil
}

// tableMarkdown starts a page without a summary.
func (u *UI) tableMarkdown(page *strings.Builder, plan *app.Plan, view View) {
	if plan.Mode != "" {
		fmt.Fprintf(page, "### %s\n\n", markdownText(headline(plan)))
	}
	for _, line := range tableRemarks(plan) {
		page.WriteString(markdownText(truncate(line, markdownWidth)) + "\n\n")
	}
	if len(plan.Steps) == 0 {
		page.WriteString("No changes.\n")
	} else {
		counts := u.countOps(plan.Steps)
		fmt.Fprintf(page, "**%d to create, %d to update, %d to delete**\n", counts.Create, counts.Update, counts.Delete)
	}
	page.WriteString(markdownRefusal(plan) + markdownForecast(forecastOf(plan)))
	if view.Table && len(plan.Steps) > 0 {
		page.WriteString(markdownTable(plan.Steps))
	}
}

func markdownRefusal(plan *app.Plan) string {
	if plan.Refusal == nil {
		return ""
	}
	return "\n**A deploy would refuse:**\n\n" + fence("text", truncate(plan.Refusal.Error(), refusalLimit))
}

func markdownTable(steps []*clusterapply.Step) string {
	var table strings.Builder
	table.WriteString("\n| Op | Kind | Namespace | Name | Marks |\n| --- | --- | --- | --- | --- |\n")
	for i, step := range steps {
		if table.Len() > tableLimit {
			fmt.Fprintf(&table, "\nLeft out for length: %s.\n", Count(len(steps)-i, "row"))
			break
		}
		o, words := step.Object(), marks(step)
		if step.Strategy != "" {
			words = append(words, strategyText(step.Change))
		}
		cells := []string{string(step.Op), o.GetKind(), o.GetNamespace(), o.GetName(), strings.Join(words, ", ")}
		fmt.Fprintf(&table, "| %s |\n", strings.Join(lists.Map(cells, markdownText), " | "))
	}
	return table.String()
}

func markdownDiffs(page *strings.Builder, steps []*clusterapply.Step, view View) error {
	omitted := 0
	for _, step := range steps {
		body, err := diffText(step.Change, view)
		if err != nil {
			return err
		}
		if notes := remarks(step.Change); len(notes) > 0 {
			body = indent(strings.Join(notes, "\n"), "! ") + "\n" + body
		}
		if body == "" {
			continue
		}
		// A reviewer needs to read an update; a whole new or deleted object stays folded.
		open := ""
		if step.Op == diff.Update {
			open = " open"
		}
		section := fmt.Sprintf("\n<details%s><summary>%s</summary>\n\n%s\n</details>\n", open, markdownText(writeText(step)), fence("diff", body))
		if page.Len()+len(section) > pageLimit {
			omitted++
		} else {
			page.WriteString(section)
		}
	}
	if omitted > 0 {
		fmt.Fprintf(page, "\nLeft out for length: %s.\n", Count(omitted, "diff"))
	}
	return nil
}

// fence wraps text in a code block whose fence is longer than any run of backticks in the text.
func fence(language, text string) string {
	text = noCommands(strings.TrimSuffix(clean(text), "\n"))
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + language + "\n" + text + "\n" + ticks + "\n"
}

// markdownText escapes text with character references, which mean the same in Markdown and in HTML.
func markdownText(text string) string { return escapeRunes(text, "&#%d;") }

// escapeRunes puts text on one line, and replaces each ASCII character that could be markup with its code in the given format.
func escapeRunes(text, format string) string {
	var out strings.Builder
	for _, r := range oneLine(text) {
		if strings.ContainsRune("!\"#$%&*;<>@[\\]^_`{|}~", r) {
			fmt.Fprintf(&out, format, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

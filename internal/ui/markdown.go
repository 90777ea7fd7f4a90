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
	page.WriteString(markdownRefusal(plan.Refusal) + markdownForecast(forecastOf(plan)))
	if view.Table && len(plan.Steps) > 0 {
		page.WriteString(markdownTable(plan.Steps))
	}
}

func markdownRefusal(refusal error) string {
	if refusal == nil {
		return ""
	}
	return "\n**A deploy would refuse:**\n\n" + fence("text", truncate(refusal.Error(), refusalLimit))
}

func markdownTable(steps []*clusterapply.Step) string {
	rows := lists.Map(steps, func(step *clusterapply.Step) string {
		o, words := step.Object(), marks(step)
		if step.Strategy != "" {
			words = append(words, strategyText(step.Change))
		}
		cells := []string{string(step.Op), o.GetKind(), o.GetNamespace(), o.GetName(), strings.Join(words, ", ")}
		return "| " + strings.Join(lists.Map(cells, markdownText), " | ") + " |"
	})
	const head = "\n| Op | Kind | Namespace | Name | Marks |\n| --- | --- | --- | --- | --- |\n"
	return head + linesWithin(tableLimit-len(head), rows, "row")
}

// linesWithin joins lines until they pass a limit of bytes, and then counts the rest.
func linesWithin(limit int, lines []string, noun string) string {
	var text strings.Builder
	for i, line := range lines {
		if text.Len() > limit {
			return text.String() + leftOut(Count(len(lines)-i, noun))
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func leftOut(what string) string { return "\nLeft out for length: " + what + ".\n" }

func markdownDiffs(page *strings.Builder, steps []*clusterapply.Step, view View) error {
	omitted := 0
	for _, step := range steps {
		body, err := diffText(step.Change, view)
		if err != nil {
			return err
		}
		if notes := remarks(step.Change); len(notes) > 0 {
			body = indent("! ", notes...) + "\n" + body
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
		page.WriteString(leftOut(Count(omitted, "diff")))
	}
	return nil
}

// fence wraps text in a code block whose fence is longer than any run of backticks in the text.
func fence(language, text string) string {
	text = noCommands(strings.TrimSuffix(clean(text), "\n"))
	ticks := "```"
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return r != '`' }) {
		ticks = max(ticks, run+"`")
	}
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

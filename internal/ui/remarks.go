package ui

import (
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
)

// marks returns the words for a table's Marks column, such as "conflict" or "replace".
func marks(step *clusterapply.Step) []string {
	var words []string
	mark := func(word string, applies bool) {
		if applies {
			words = append(words, word)
		}
	}
	mark("conflict", slices.ContainsFunc(step.Conflicts, func(c diff.Conflict) bool { return !c.Forced }))
	mark("forced", slices.ContainsFunc(step.Conflicts, func(c diff.Conflict) bool { return c.Forced }))
	mark("immutable", step.Immutable != nil && !step.Replace)
	mark("replace", step.Replace)
	mark("ownership only", step.OwnershipOnly)
	mark("hook", step.Hook)
	mark(string(step.Accuracy), step.Accuracy != "")
	return words
}

// remarks returns the notes on what a change's diff does not show.
func remarks(change *diff.Change) []string {
	return lists.Map(summary.Remarks(change), func(r summary.Remark) string {
		return strings.Join(append([]string{r.Text}, r.Details...), "\n  ")
	})
}

// tableRemarks returns the chart line and the notes to print above the change table. A plan of plain files has none,
// since scripts parse its output.
func tableRemarks(plan *app.Plan) []string {
	lines := lists.Map(plan.Remarks, func(text string) string { return "note: " + escape.Line(text) })
	if plan.Chart != "" || plan.PreviousChart != "" {
		lines = slices.Insert(lines, 0, origin(plan))
	}
	return lines
}

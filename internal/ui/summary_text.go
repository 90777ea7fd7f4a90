package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
)

// Target is the cluster that a plan goes to.
type Target struct {
	// Context is empty where the credentials come from no kubeconfig context.
	Context string `json:"context,omitempty"`
	Server  string `json:"server"`
}

// forPeople reports whether the output is meant for people, and so may use summaries. Scripts parse the change table
// and the line per event, so those are kept under --tty=false, --json and --column, and under the name kapp.
func (u *UI) forPeople() bool {
	return u.style.Summaries && u.options.TTY && u.envelope == nil && len(u.options.Columns) == 0
}

// summaryPlan prints where a plan goes, its summary, any line diffs, and last the totals, next to the prompt.
func (u *UI) summaryPlan(plan *app.Plan, view View) error {
	s := summary.Of(plan)
	if plan.Mode != "" {
		u.lines(u.results, paragraph, span{bold, destination(plan, view.Target)}, plain(strings.TrimSuffix("\n"+origin(plan), "\n")))
	}
	u.forecast(forecastOf(plan))
	if err := u.summaryBody(plan, s, view); err != nil {
		return err
	}
	u.lines(u.results, paragraph, span{bold, s.Totals()})
	return nil
}

func (u *UI) summaryBody(plan *app.Plan, s *summary.Summary, view View) error {
	u.sections(s)
	if view.Diff && !view.DiffByDefault {
		if err := u.changes(plan, view); err != nil {
			return err
		}
	}
	if view.YAML {
		return u.sentYAML(plan.Steps)
	}
	return nil
}

// destination returns text such as "App 'shop' → production (https://prod.example.com), namespace shop, ssa mode".
func destination(plan *app.Plan, target Target) string {
	text := "App '" + plan.App.Name + "'"
	if target.Context != "" {
		text += fmt.Sprintf(" → %s (%s)", target.Context, target.Server)
	} else if target.Server != "" {
		text += " → " + target.Server
	}
	text += ", namespace " + plan.App.Namespace
	if state := stateNamespace(plan); state != plan.App.Namespace {
		text += " (state in " + state + ")"
	}
	return escape.Line(fmt.Sprintf("%s, %s mode", text, plan.Mode))
}

// origin returns text such as "chart shop 1.0.0 → 1.1.0, commit 4f2a9c1", or "" if neither is known.
func origin(plan *app.Plan) string {
	var parts []string
	if plan.Chart != "" || plan.PreviousChart != "" {
		parts = append(parts, "chart "+chartChange(plan.PreviousChart, plan.Chart))
	}
	if plan.Commit.ID != "" {
		parts = append(parts, "commit "+plan.Commit.String())
	}
	return escape.Line(strings.Join(parts, ", "))
}

// chartChange takes two charts as "name version", and says a name that they share once.
func chartChange(previous, current string) string {
	if previous == "" || previous == current {
		return current
	}
	name, _, _ := strings.Cut(previous, " ")
	return previous + " → " + cmp.Or(strings.TrimPrefix(current, name+" "), "none")
}

// sections prints the body of a summary.
func (u *UI) sections(s *summary.Summary) {
	for _, block := range blocksOf(s) {
		spans := []span{{bold, block.title}}
		for _, line := range block.lines {
			spans = append(spans, plain("\n  "), span{line.color, strings.TrimRight(line.text, " ")})
		}
		u.lines(u.results, paragraph, spans...)
	}
}

package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/deployer/deployer/internal/kapp"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// View says which parts of a plan are shown, and how.
type View struct {
	// Table is the summary or the change table, Diff the line diffs, and YAML what would be sent.
	Table, Diff, YAML bool
	// DiffByDefault means that no flag asked for the line diffs, so they are left out where a summary is shown.
	DiffByDefault bool
	Target        Target
	// Context is how many lines surround a change; a negative one shows all.
	Context     int
	LineNumbers bool
	// Anchored is --diff-anchored, and Paths the arguments of -f. Only kapp's diffs use them.
	Anchored bool
	Paths    []string
}

// messageWidth is where a table wraps an object's state.
const messageWidth = 35

// Plan prints a plan. One that compares files or revisions has no mode.
func (u *UI) Plan(plan *app.Plan, view View) error {
	if u.forPeople() && view.Table {
		return u.summaryPlan(plan, view)
	}
	// Scripts parse what follows, so here the forecast goes where warnings go.
	for _, line := range firstFew(forecastOf(plan), forecastLimit) {
		u.Warn(line)
	}
	if u.style.Remarks && plan.Mode != "" {
		u.Line(escape.Line(headline(plan)))
	}
	for _, line := range tableRemarks(plan) {
		u.Line(line)
	}
	shown := *plan
	if view.Anchored = view.Anchored && u.style.KappDiffs; u.style.KappDiffs {
		shown.Steps = kappDiffs(plan.Steps, view.Paths)
	}
	if err := u.changes(&shown, view); err != nil {
		return err
	}
	if view.YAML {
		if err := u.sentYAML(shown.Steps); err != nil {
			return err
		}
	}
	if !view.Table {
		return nil
	}
	return u.table(u.changeTable(plan.Steps))
}

func (u *UI) changes(plan *app.Plan, view View) error {
	for _, step := range plan.Steps {
		var notes []string
		// In SSA mode a change may only move field ownership, or take another manager's field. The diff shows neither,
		// so every style prints the remarks.
		if u.style.Remarks || plan.Mode == diff.SSA {
			notes = remarks(step.Change)
		}
		// An object that is only awaited has no diff; kapp prints a header for it all the same.
		if u.style.Remarks && step.Op == diff.Noop && len(notes) == 0 {
			continue
		}
		if err := u.change(step.Change, notes, view); err != nil {
			return err
		}
	}
	return nil
}

func headline(plan *app.Plan) string {
	return fmt.Sprintf("App '%s' (namespace: %s), %s mode, %s unchanged",
		plan.App.Name, stateNamespace(plan), plan.Mode, Count(plan.Unchanged, "object"))
}

func stateNamespace(plan *app.Plan) string {
	return cmp.Or(plan.App.StateNamespace, plan.App.Namespace)
}

// change prints the diff of one object. Remarks are shown even where diffs are not.
func (u *UI) change(change *diff.Change, notes []string, view View) error {
	if view.Diff || len(notes) > 0 {
		u.lines(u.results, flowing, span{cyan, oneLine(fmt.Sprintf("@@ %s %s @@", change.Op, change.Object()))})
	}
	for _, note := range notes {
		u.lines(u.results, flowing, span{yellow, indent("! ", note)})
	}
	if !view.Diff {
		return nil
	}
	lines, err := diffLines(change, view)
	if err != nil {
		return err
	}
	u.block(u.results, lines...)
	return nil
}

func (u *UI) sentYAML(steps []*clusterapply.Step) error {
	for _, step := range steps {
		if step.Op == diff.Noop {
			continue
		}
		comment := fmt.Sprintf("# %s: %s", step.Op, step.Object())
		if step.Strategy != "" {
			comment += fmt.Sprintf(" (strategy: %s)", step.Strategy)
		}
		sent := step.Sent
		if !u.style.KappDiffs {
			sent = redact.Unappliable(sent)
		}
		body, err := yamlText(contentOf(sent))
		if err != nil {
			return err
		}
		u.Block("---\n" + oneLine(comment) + "\n" + body + "\n")
	}
	return nil
}

func (u *UI) changeTable(steps []*clusterapply.Step) table {
	tally := kapp.Count(steps)
	t := table{title: "Changes", notes: []string{"Op:      " + tally.OpsText(), "Wait to: " + tally.WaitsText()}, columns: append(identityColumns(),
		column{title: "Age", minor: true},
		column{title: "Op", colored: true},
		column{key: "op_strategy", title: "Op st.", minor: !slices.ContainsFunc(steps, hasStrategy)},
		column{title: "Wait to", minor: true},
		column{key: "reconcile_state", title: "Rs", colored: true},
		column{key: "reconcile_info", title: "Ri", minor: true, multiline: true},
		column{title: "Marks", hidden: !u.style.Remarks || u.envelope != nil, sparse: true},
	)}
	for _, step := range steps {
		var age string
		if step.Live != nil {
			age = u.age(step.Live.GetCreationTimestamp().Time)
		}
		op := string(step.Op)
		if step.Op == diff.Noop {
			op = ""
		}
		t.rows = append(t.rows, append(identify(step.Object()).cells(), age, op, strategyText(step.Change), string(step.Wait),
			step.State.Status, wrap(step.State.Message, messageWidth), strings.Join(marks(step), ", ")))
	}
	return t
}

func hasStrategy(step *clusterapply.Step) bool { return step.Strategy != "" }

func strategyText(change *diff.Change) string {
	switch change.Strategy {
	case "", diff.FallbackOnUpdate, diff.FallbackOnUpdateOrNoop, diff.FallbackOnReplace, diff.AlwaysReplace, diff.Skip, diff.Orphan:
		return strings.ReplaceAll(string(change.Strategy), "-", " ")
	}
	return "???"
}

// opCounts counts the steps of a plan.
type opCounts struct {
	Create int `json:"create"`
	Update int `json:"update"`
	Delete int `json:"delete"`
	Noop   int `json:"noop"`
	Exists int `json:"exists"`
	Orphan int `json:"orphan,omitempty"`
}

func (u *UI) countOps(steps []*clusterapply.Step) opCounts {
	tally := kapp.Count(steps)
	// kapp counts an orphaned object as deleted.
	if u.style.KappTables {
		tally.Orphans = 0
	}
	ops := tally.Ops
	return opCounts{ops[diff.Create], ops[diff.Update], ops[diff.Delete] - tally.Orphans, ops[diff.Noop], ops[diff.Exists], tally.Orphans}
}

// identity names an object in a table or in JSON.
type identity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func identify(o *resources.Object) identity {
	return identity{o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()}
}

func identityColumns() []column {
	return append(titled("Namespace", "Name", "Kind"), column{title: "Version", hidden: true})
}

func (id identity) cells() []string {
	return []string{cmp.Or(id.Namespace, "(cluster)"), id.Name, id.Kind, id.APIVersion}
}

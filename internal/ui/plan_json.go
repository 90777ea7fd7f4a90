package ui

import (
	"slices"

	"github.com/deployer/deployer/internal/inspect"
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/ui/summary"
	"github.com/deployer/deployer/pkg/app"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/history"
)

// The types with JSON names in this package are the schema that docs/output.md promises.

type planJSON struct {
	App           string         `json:"app,omitempty"`
	Namespace     string         `json:"namespace,omitempty"`
	Mode          diff.Mode      `json:"mode,omitempty"`
	HasChanges    bool           `json:"hasChanges"`
	Summary       opCounts       `json:"summary"`
	Unchanged     int            `json:"unchanged"`
	Changes       []changeJSON   `json:"changes"`
	Target        Target         `json:"target,omitzero"`
	Sections      []sectionJSON  `json:"sections,omitempty"`
	Chart         string         `json:"chart,omitempty"`
	PreviousChart string         `json:"previousChart,omitempty"`
	Remarks       []string       `json:"remarks,omitempty"`
	Forecast      []obstacleJSON `json:"forecast,omitempty"`
	commitJSON
	Refusal string      `json:"refusal,omitempty"`
	Result  *resultJSON `json:"result,omitempty"`
}

type commitJSON struct {
	Commit     string `json:"commit,omitempty"`
	Dirty      bool   `json:"dirty,omitempty"`
	Repository string `json:"repository,omitempty"`
}

func newCommitJSON(c history.Commit) commitJSON {
	return commitJSON{clean(c.ID), c.Dirty, clean(c.Repository)}
}

type changeJSON struct {
	identity
	Op            diff.Op           `json:"op"`
	Strategy      diff.Strategy     `json:"strategy,omitempty"`
	Wait          clusterapply.Wait `json:"wait,omitempty"`
	Source        string            `json:"source,omitempty"`
	OwnershipOnly bool              `json:"ownershipOnly,omitempty"`
	Replace       bool              `json:"replace,omitempty"`
	Hook          bool              `json:"hook,omitempty"`
	Accuracy      diff.Accuracy     `json:"accuracy,omitempty"`
	Conflicts     []conflictJSON    `json:"conflicts,omitempty"`
	Immutable     *immutableJSON    `json:"immutable,omitempty"`
	Notes         []string          `json:"notes,omitempty"`
	Diff          string            `json:"diff,omitempty"`
	Outcome       string            `json:"outcome,omitempty"`
}

type conflictJSON struct {
	Field    string   `json:"field"`
	Managers []string `json:"managers"`
	Theirs   any      `json:"theirs"`
	Ours     any      `json:"ours"`
	Forced   bool     `json:"forced"`
}

type immutableJSON struct {
	Fields []string `json:"fields"`
	Reason string   `json:"reason"`
}

type resultJSON struct {
	Succeeded  bool          `json:"succeeded"`
	Revision   int           `json:"revision,omitempty"`
	RolledBack bool          `json:"rolledBack,omitempty"`
	Error      string        `json:"error,omitempty"`
	Findings   []findingJSON `json:"findings,omitempty"`
}

type findingJSON struct {
	Object   string   `json:"object"`
	Reason   string   `json:"reason"`
	Message  string   `json:"message,omitempty"`
	LogLines []string `json:"logLines,omitempty"`
}

// HasChanges reports whether a plan creates or deletes an object or changes a value.
func HasChanges(plan *app.Plan) bool {
	return slices.ContainsFunc(plan.Steps, func(step *clusterapply.Step) bool { return step.ChangesContent() })
}

// PlanJSON prints a plan and, unless it is nil, how its apply ended.
func (u *UI) PlanJSON(plan *app.Plan, view View, outcome *Outcome) error {
	doc, err := u.newPlanJSON(plan, view, outcome)
	if err != nil {
		return err
	}
	return u.document(doc)
}

func (u *UI) newPlanJSON(plan *app.Plan, view View, outcome *Outcome) (planJSON, error) {
	doc := planJSON{
		App: plan.App.Name, Namespace: stateNamespace(plan), Mode: plan.Mode, HasChanges: HasChanges(plan),
		Summary: u.countOps(plan.Steps), Unchanged: plan.Unchanged, Refusal: errorText(plan.Refusal),
		Changes: lists.Map(plan.Steps, newChangeJSON), Forecast: lists.Map(plan.Forecast, newObstacleJSON),
		Chart: clean(plan.Chart), PreviousChart: clean(plan.PreviousChart), Remarks: lists.Map(plan.Remarks, clean),
	}
	if u.style.Summaries {
		doc.commitJSON = newCommitJSON(plan.Commit)
		doc.Target, doc.Sections = view.Target, lists.Map(summary.Of(plan).Sections, newSectionJSON)
	}
	if view.Diff {
		for i, step := range plan.Steps {
			var err error
			if doc.Changes[i].Diff, err = diffText(step.Change, view); err != nil {
				return doc, err
			}
		}
	}
	if outcome != nil {
		doc.Result = &resultJSON{
			Succeeded: outcome.Err == nil, Revision: outcome.Revision, RolledBack: outcome.RolledBack,
			Error: errorText(outcome.Err), Findings: lists.Map(outcome.Findings, newFindingJSON),
		}
		for i, result := range outcome.stepResults(plan.Steps) {
			doc.Changes[i].Outcome = result
		}
	}
	return doc, nil
}

func newChangeJSON(step *clusterapply.Step) changeJSON {
	change := changeJSON{
		identity: identify(step.Object()), Op: step.Op, Strategy: step.Strategy, Wait: step.Wait, Source: step.Object().Source.String(),
		OwnershipOnly: step.OwnershipOnly, Replace: step.Replace, Hook: step.Hook, Accuracy: step.Accuracy, Notes: lists.Map(step.Notes, clean),
		Conflicts: lists.Map(step.Conflicts, func(c diff.Conflict) conflictJSON {
			return conflictJSON{c.Field, c.Managers, c.Theirs, c.Ours, c.Forced}
		}),
	}
	if step.Immutable != nil {
		change.Immutable = &immutableJSON{lists.Map(step.Immutable.Fields, clean), clean(step.Immutable.Reason)}
	}
	return change
}

func newFindingJSON(f inspect.Finding) findingJSON {
	return findingJSON{clean(f.Object), clean(f.Reason), clean(f.Message), lists.Map(f.LogLines, clean)}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return clean(err.Error())
}

type sectionJSON struct {
	Effect summary.Effect `json:"effect"`
	Groups []groupJSON    `json:"groups"`
}

type groupJSON struct {
	Op      diff.Op         `json:"op"`
	Objects []identity      `json:"objects"`
	Fields  []summary.Field `json:"fields,omitempty"`
}

func newSectionJSON(section summary.Section) sectionJSON {
	return sectionJSON{section.Effect, lists.Map(section.Groups, func(group summary.Group) groupJSON {
		return groupJSON{group.Op, lists.Map(group.Objects, identify), group.Fields}
	})}
}

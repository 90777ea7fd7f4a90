package ui

import (
	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/appset"
)

type projectJSON struct {
	Project     string           `json:"project"`
	Environment string           `json:"environment"`
	Instance    string           `json:"instance,omitempty"`
	Run         string           `json:"run,omitempty"`
	TakesBack   []string         `json:"takesBack,omitempty"`
	HasChanges  bool             `json:"hasChanges"`
	Summary     opCounts         `json:"summary"`
	Apps        []projectAppJSON `json:"apps"`
	Refusal     string           `json:"refusal,omitempty"`
	Namespaces  []namespaceJSON  `json:"namespaces,omitempty"`
	Result      *resultJSON      `json:"result,omitempty"`
}

type projectAppJSON struct {
	Context string `json:"context"`
	Wave    int    `json:"wave"`
	Removed bool   `json:"removed,omitempty"`
	planJSON
	State      string        `json:"state,omitempty"`
	HeldBackBy []blockerJSON `json:"heldBackBy,omitempty"`
}

type blockerJSON struct {
	Context   string `json:"context"`
	App       string `json:"app"`
	Namespace string `json:"namespace"`
}

// SetJSON prints a plan and, unless outcomes is nil, how its apply ended.
func (u *UI) SetJSON(plan *appset.Plan, view View, outcomes []Outcome, applyErr error) (err error) {
	if one := plan.Alone(); one != nil && outcomes != nil {
		return u.PlanJSON(one, view, &outcomes[0])
	} else if one != nil {
		return u.PlanJSON(one, view, nil)
	}
	doc := projectJSON{
		Project: plan.Project, Environment: plan.Environment, Run: plan.Run, TakesBack: plan.TakesBack, HasChanges: SetHasChanges(plan),
		Instance: plan.Instance, Namespaces: lists.Map(plan.Namespaces, func(n *appset.Namespace) namespaceJSON {
			return namespaceJSON{n.Context, n.Name, n.Removed, errorText(n.Kept)}
		}),
		Summary: u.countOps(wholePlan(plan).Steps), Refusal: errorText(plan.Refusal), Apps: make([]projectAppJSON, len(plan.Apps)),
	}
	if outcomes != nil {
		doc.Result = &resultJSON{Succeeded: applyErr == nil, Error: errorText(applyErr)}
	}
	for i, a := range plan.Apps {
		entry := projectAppJSON{Context: a.Context, Wave: a.Wave, Removed: a.Removes}
		var details *Outcome
		if outcomes != nil {
			entry.State, entry.HeldBackBy = outcomes[i].state(), lists.Map(outcomes[i].HeldBackBy, func(by *appset.AppPlan) blockerJSON {
				return blockerJSON{by.Context, by.App.Name, stateNamespace(by.Plan)}
			})
			if outcomes[i].Started {
				details = &outcomes[i]
			}
		}
		view.Target = Target{Context: a.Context, Server: a.Server}
		if entry.planJSON, err = u.newPlanJSON(a.Plan, view, details); err != nil {
			return err
		}
		doc.Apps[i] = entry
	}
	return u.document(doc)
}

type namespaceJSON struct {
	Context string `json:"context"`
	Name    string `json:"name"`
	Removed bool   `json:"removed,omitempty"`
	Kept    string `json:"kept,omitempty"`
}

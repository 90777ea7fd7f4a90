package app

import (
	"maps"
	"slices"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// savedReview is a plan as it was shown, with its secret values masked. It is
// only for showing a stale plan again: no write is ever made from it.
type savedReview struct {
	Steps         []savedStep `json:"steps"`
	Unchanged     int         `json:"unchanged"`
	Chart         string      `json:"chart,omitempty"`
	PreviousChart string      `json:"previousChart,omitempty"`
	Remarks       []string    `json:"remarks,omitempty"`
	Forecast      []Obstacle  `json:"forecast,omitempty"`
}

type savedStep struct {
	Op            diff.Op           `json:"op"`
	Strategy      diff.Strategy     `json:"strategy,omitempty"`
	Wait          clusterapply.Wait `json:"wait,omitempty"`
	Hook          bool              `json:"hook,omitempty"`
	Replace       bool              `json:"replace,omitempty"`
	OwnershipOnly bool              `json:"ownershipOnly,omitempty"`
	Accuracy      diff.Accuracy     `json:"accuracy,omitempty"`
	Conflicts     []diff.Conflict   `json:"conflicts,omitempty"`
	Immutable     *diff.Immutable   `json:"immutable,omitempty"`
	Notes         []string          `json:"notes,omitempty"`
	// Object only names it.
	Object map[string]any `json:"object"`
	Before map[string]any `json:"before,omitempty"`
	After  map[string]any `json:"after,omitempty"`
}

// review leaves the values out of a plan that shows secret ones, since whoever opens the file has not asked for them.
func (p *Plan) review() *savedReview {
	review := &savedReview{Unchanged: p.Unchanged, Chart: p.Chart, PreviousChart: p.PreviousChart, Remarks: p.Remarks, Forecast: p.Forecast}
	for _, s := range p.steps {
		step := savedStep{
			Op: s.Op, Strategy: s.Strategy, Wait: s.Wait, Hook: s.Hook, Replace: s.Replace, OwnershipOnly: s.OwnershipOnly,
			Accuracy: s.Accuracy, Object: onlyNaming(s.Object().Key(), s.Object().GroupVersionKind().Version),
		}
		if !p.request.ShowSecrets {
			step.Conflicts, step.Immutable, step.Notes = s.Conflicts, s.Immutable, s.Notes
			step.Before, step.After = contentOf(s.Before), contentOf(s.After)
		}
		review.Steps = append(review.Steps, step)
	}
	return review
}

func onlyNaming(key resources.Key, version string) map[string]any {
	return manifest.Empty(key.GroupKind().WithVersion(version), key.Namespace, key.Name).Object
}

func contentOf(o *resources.Object) map[string]any {
	if o == nil {
		return nil
	}
	return o.Object
}

func objectOf(content map[string]any) *resources.Object {
	if content == nil {
		return nil
	}
	return resources.New(content)
}

// Reviewed returns the plan as it was shown when it was saved, without asking the cluster.
// It cannot be applied, and has no order; [App.Resume] makes one that can.
func (s *SavedPlan) Reviewed() *Plan {
	plan := &Plan{App: s.file.App, Mode: s.file.Mode, Commit: s.file.Commit}
	review := s.file.Review
	if review == nil {
		review = s.file.reviewFromChanges()
	}
	plan.Unchanged, plan.Chart, plan.PreviousChart, plan.Remarks = review.Unchanged, review.Chart, review.PreviousChart, review.Remarks
	plan.Forecast = review.Forecast
	for _, step := range review.Steps {
		plan.Steps = append(plan.Steps, &clusterapply.Step{Wait: step.Wait, Hook: step.Hook, Change: &diff.Change{
			Op: step.Op, Strategy: step.Strategy, Replace: step.Replace, OwnershipOnly: step.OwnershipOnly, Accuracy: step.Accuracy,
			Conflicts: step.Conflicts, Immutable: step.Immutable, Notes: step.Notes,
			Desired: resources.New(step.Object), Before: objectOf(step.Before), After: objectOf(step.After),
		}})
	}
	return plan
}

// reviewFromChanges is for a file that holds no review. It has each object and its operation, but no fields.
func (f planFile) reviewFromChanges() *savedReview {
	review := &savedReview{}
	for _, key := range slices.Sorted(maps.Keys(f.Changes)) {
		review.Steps = append(review.Steps, savedStep{Op: f.Changes[key].Op, Object: onlyNaming(parseKey(key), "")})
	}
	return review
}

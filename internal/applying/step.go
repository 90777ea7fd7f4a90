package applying

import (
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/clusterapply"
)

// Step is what a plan shows of a step, with what it takes to run it.
type Step struct {
	clusterapply.Step
	Planned *planning.Change
	// Stage orders steps before any rule does: lower ones finish first.
	Stage int
	// DeleteOnFailure removes a hook's object when it fails.
	DeleteOnFailure bool
}

// NewStep returns the step that makes a change and then waits.
func NewStep(change *planning.Change, wait clusterapply.Wait) *Step {
	return &Step{Step: clusterapply.Step{Change: &change.Change, Wait: wait}, Planned: change}
}

// Shown returns the steps as a plan and its events show them.
func Shown(steps []*Step) []*clusterapply.Step {
	var shown []*clusterapply.Step
	for _, step := range steps {
		shown = append(shown, &step.Step)
	}
	return shown
}

// ShowState returns an object's readiness as a step shows it.
func ShowState(state readiness.State) clusterapply.State {
	return clusterapply.State{Status: string(state.Status), Message: state.Message}
}

// Package clusterapply carries out the changes of package diff.
//
// [Order] arranges steps in a graph. [Graph.Apply] creates, updates or deletes each
// object as soon as those before it are ready, and waits until it is ready itself.
// It reports by events and prints nothing.
package clusterapply

import (
	"github.com/deployer/deployer/internal/readiness"
	"github.com/deployer/deployer/pkg/diff"
)

// Wait is what a step waits for after its write. It is empty for nothing.
type Wait string

// The waits.
const (
	Reconcile Wait = "reconcile"
	Deletion  Wait = "delete"
)

// Step is a change and the wait that follows it.
type Step struct {
	*diff.Change
	Wait Wait
	// State is the live object's readiness when the plan was made; zero for a new one.
	State State
	// Prune marks a delete that waits for everything else to be ready.
	Prune bool
	// Hook marks an object that runs to completion, such as a migration Job.
	Hook bool
	// Stage orders steps before any change rule does: lower ones finish first.
	Stage int
	// DeleteOnFailure deletes a hook's object when it fails.
	DeleteOnFailure bool
	// Removes is the hook whose object this step deletes. If that hook has
	// succeeded, the step also runs after another hook has failed.
	Removes *Step
}

// State is an object's readiness.
type State struct {
	// Status is "ok", "ongoing", "fail" or "error".
	Status  string
	Message string
}

func stateOf(state readiness.State) State {
	return State{Status: string(state.Status), Message: state.Message}
}

// Package clusterapply describes the steps of a plan of package app, and what
// an apply reports of them.
package clusterapply

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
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
}

// State is an object's readiness.
type State struct {
	// Status is "ok", "ongoing", "fail" or "error".
	Status  string
	Message string
}

// EventType says what an Event tells of.
type EventType string

// The events of a step, in the order in which they come.
const (
	// Applying comes before the write, also for a step that has none.
	Applying EventType = "applying"
	// Retrying tells of an error that may pass, such as a webhook that is still starting.
	Retrying EventType = "retrying"
	Applied  EventType = "applied"
	// Waiting comes when the object is not ready yet, and whenever the reason changes.
	Waiting EventType = "waiting"
	Done    EventType = "done"
	Failed  EventType = "failed"
)

// Event reports progress. Events are delivered one at a time.
type Event struct {
	Type EventType
	Step *Step
	// State is set for Waiting and Done, Err for Retrying and Failed.
	State State
	Err   error
	// Object is the newest version seen in the cluster, or nil. It is not masked.
	Object *resources.Object
}

// Failure is the error of an apply that did not finish. Every step is in one list.
type Failure struct {
	Failed []StepError
	// Done steps were applied and became ready; Unfinished ones were started.
	Done, Unfinished, NotStarted []*Step
	// Cause is set when the apply as a whole stopped: by a timeout, a signal or a lost lock.
	Cause error
}

// StepError is why one step failed.
type StepError struct {
	Step *Step
	// Object is the newest version seen in the cluster, or nil. It is not masked.
	Object *resources.Object
	Err    error
}

// Error names the failed steps and the prunes that they held back.
func (f *Failure) Error() string {
	var lines []string
	for _, err := range f.Unwrap() {
		lines = append(lines, err.Error())
	}
	for _, step := range f.NotStarted {
		if step.Prune {
			lines = append(lines, fmt.Sprintf("held back: delete %s", step.Object()))
		}
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the cause and the errors of the failed steps.
func (f *Failure) Unwrap() []error {
	var errs []error
	if f.Cause != nil {
		errs = append(errs, f.Cause)
	}
	for _, failed := range f.Failed {
		errs = append(errs, failed.Err)
	}
	return errs
}

package clusterapply

import (
	"fmt"
	"strings"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/pkg/resources"
)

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
	lines := lists.Map(f.Unwrap(), error.Error)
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

// Package guard decides what a plan is refused for. A guard is a function of the
// plan's steps and of what was read from the cluster; it sends no request.
package guard

import (
	"errors"

	"github.com/deployer/deployer/internal/lists"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/clusterapply"
	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// Plan is what the guards judge.
type Plan struct {
	Action   Action
	Rollback bool
	// ClientSide means that the steps put whole objects.
	ClientSide bool
	// Steps have been masked, because a refusal may quote their values.
	Steps []*clusterapply.Step

	// Live is the app's objects.
	Live map[resources.Key]*resources.Object
	// Dependents are what the cluster would delete along with the steps' objects.
	Dependents []Dependent
	// MountedBy holds the names of the pods that mount each replaced claim.
	MountedBy map[resources.Key][]string
	// Unreadable holds an error for each manifest whose object the user may not read.
	Unreadable map[resources.Key]error
	// Unlisted says, a line a kind, which of the app's objects could not be listed.
	Unlisted []string

	// Adopted are the changes that take an object into the app.
	Adopted   []*diff.Change
	Generated Generated

	AllowDataLoss, AllowUnlisted, AllowSecretChanges bool
	// MaxDeletes is nil for no limit.
	MaxDeletes *int
}

// Action is what the user has asked for.
type Action int

// The actions.
const (
	Deploy Action = iota
	// DeleteApp was asked for by name, so it covers the app's own volumes and namespaces.
	DeleteApp
	// PruneApp deletes an app because it has left a set of apps. It is guarded as a prune is.
	PruneApp
)

// Dependent is an object that a deletion would take along, and that somebody would miss.
type Dependent struct {
	// Object is zero where a search has failed.
	Object resources.Key
	// Description names the object, what takes it along, and why it matters.
	Description string
	Protected   bool
}

// guards are all the guards, in the order in which their refusals are shown.
var guards = []func(Plan) error{conflicts, unreadable, immutable, protected, claimsInRollback, mountedClaims, dataLoss, narrowedCRDs, secretValues, generatedValues, maxDeletes, unlisted}

// Check returns the refusals of all guards, each with the way to consent, or nil.
func Check(p Plan) error {
	return errors.Join(lists.Map(guards, func(guard func(Plan) error) error { return guard(p) })...)
}

// Destroys reports whether a step deletes a live object, for good or to replace it.
func Destroys(step *clusterapply.Step) bool {
	if step.Op == diff.Delete && step.Hook && step.Live.GetUID() == "" {
		return false // the same plan creates it
	}
	return step.Replace || step.Op == diff.Delete && step.Strategy != diff.Orphan && !manifest.Terminating(step.Live)
}

// describeDestruction says what a step that Destroys does.
func describeDestruction(step *clusterapply.Step) string {
	if step.Replace {
		return step.Live.String() + " would be replaced"
	}
	return step.Live.String() + " would be deleted"
}

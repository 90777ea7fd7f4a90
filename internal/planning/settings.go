package planning

import (
	"context"

	"github.com/deployer/deployer/pkg/resources"
)

// Settings hold for every object of a plan.
type Settings struct {
	// Manager is the field manager, and PreviousManager the app's until now.
	Manager, PreviousManager string
	// LabelKey and LabelValue mark the app's objects.
	LabelKey, LabelValue string

	Force                    bool
	ForceFields, YieldFields []string
	ReplaceImmutable         bool
	DefaultUpdateStrategy    string
	DryRunAll                bool
	// Lenient makes a warning of an unknown field, where the mode allows that.
	Lenient bool

	// Previous returns the manifest that the app last deployed for an object, or nil.
	Previous func(context.Context, resources.Key) *resources.Object
	Warn     func(string)
}

// Input is one object to plan.
type Input struct {
	// Desired is prepared: cleaned, named and labelled. Live is nil if it does not exist.
	Desired, Live *resources.Object
	// Digest is what the app's state remembers of the object.
	Digest string
	// Adopting means that Live is not the app's yet.
	Adopting bool
	// Recreate asks for a new object even if nothing has changed.
	Recreate bool
	// Settling means that a CRD has only just changed, so that a refusal is an
	// error to retry: no proof of immutability, and no warning in a lenient plan.
	Settling bool
	// Upcoming is what the same deploy changes first. It may be nil.
	Upcoming *Upcoming
}

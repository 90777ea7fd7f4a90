package clusterapply

import (
	"github.com/deployer/deployer/pkg/resources"
)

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
	// State is set for Waiting and Done, and for Failed if the object says that it has failed. Err is set for Retrying and Failed.
	State State
	Err   error
	// Object is the newest version seen in the cluster, or nil. It is not masked.
	Object *resources.Object
}

// Package history keeps the revisions of an app in Secrets. A [Store] adds, lists, reads and trims them.
package history

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/deployer/deployer/pkg/diff"
	"github.com/deployer/deployer/pkg/resources"
)

// ErrDamaged means that a stored revision is incomplete or fails its checksum.
var ErrDamaged = errors.New("damaged")

// Result is how a deploy ended.
type Result string

// The results. A deploy that was killed stays Unfinished.
const (
	Unfinished Result = "unfinished"
	Succeeded  Result = "succeeded"
	Failed     Result = "failed"
)

// Revision is one deploy of an app.
type Revision struct {
	Number int
	Time   time.Time
	// User is who deployed, as the API server names them.
	User   string
	Mode   diff.Mode
	Result Result
	// Description says what the deploy did, as in "1 create, 2 update" or "rollback to 3".
	Description string
	// Chart is the name and version of the chart that was deployed, if any.
	Chart string
	Origin
	// Damaged marks a listed revision that lacks one of its parts.
	Damaged bool

	// A listing leaves the rest out.

	// Objects is the whole desired set with its Config documents.
	Objects []*resources.Object
	// Partial means that the app had other objects too, whose manifests are unknown.
	Partial bool
	// YieldFields are the paths that were yielded by flag.
	YieldFields []string
	// SecretValues are those that the manifests were made with.
	SecretValues []SecretValue
	// PlannedAt is the time from which nonces were made.
	PlannedAt time.Time
	// Release is how the chart was rendered, with its values. It holds secrets.
	Release json.RawMessage
}

package applying

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/planning"
	"github.com/deployer/deployer/internal/readiness"
)

// Settings hold for every step of an apply.
type Settings struct {
	Client *cluster.Client
	// Factory plans a change again when its object has moved. It is nil where
	// the changes did not come from manifests.
	Factory *planning.Factory
	Judge   readiness.Judge
	// Manager is the field manager, and Selector finds the app's objects.
	Manager  string
	Selector labels.Selector
	// ListedAt holds the resourceVersion of the plan's list of each kind.
	ListedAt map[schema.GroupKind]string

	Concurrency int
	// WaitTimeout limits the time in which no step finishes, ObjectTimeout, if
	// set, each object's wait, and RetryTimeout the retries of one write.
	WaitTimeout, ObjectTimeout, RetryTimeout  time.Duration
	ContinueOnApplyError, ContinueOnWaitError bool
}

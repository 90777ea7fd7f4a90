package clusterapply

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const defaultTimeout = 15 * time.Minute

// Options hold for every step of an apply. The zero value is the default.
type Options struct {
	// OnEvent hears of each step's progress.
	OnEvent func(Event)
	// Abort, if it delivers an error, ends the apply with that as the failure's cause.
	Abort <-chan error
	// Selector, if set, matches the objects once they are written. Watches are
	// limited to it, and an object that no longer matches is not deleted.
	Selector labels.Selector
	// Spare, if set, is asked just before each prune. If it says true the object stays, and the step is done.
	Spare func(context.Context, *resources.Object) (bool, error)
	// FieldManager is for the patches that orphan an object or release its fields.
	// It is "deployer" if empty.
	FieldManager string
	// ListedAt may hold the resourceVersion of a list of each kind by Selector,
	// which saves listing it again before its watch.
	ListedAt map[schema.GroupKind]string

	// Concurrency bounds the writes in flight; 0 leaves that to the connection.
	Concurrency int
	// WaitTimeout limits the time in which no step finishes, and RetryTimeout
	// the retries of one write; 0 means 15 minutes.
	WaitTimeout, RetryTimeout time.Duration
	// ObjectTimeout limits each object's wait; 0 means no limit.
	ObjectTimeout time.Duration
	// ContinueOnApplyError and ContinueOnWaitError finish the steps that do not depend on a failed one.
	ContinueOnApplyError, ContinueOnWaitError bool

	// BasicReadiness takes a custom resource as ready once it exists, and does
	// not wait for a Deployment's old pods to go.
	BasicReadiness bool
	// IgnoreFailingAPIServices takes every APIService as ready.
	IgnoreFailingAPIServices bool
}

func (o Options) withDefaults() Options {
	if o.Selector == nil {
		o.Selector = labels.Everything()
	}
	o.FieldManager, o.Concurrency = cmp.Or(o.FieldManager, names.DefaultManager), cmp.Or(max(o.Concurrency, 0), cluster.Concurrency)
	o.WaitTimeout, o.RetryTimeout = cmp.Or(o.WaitTimeout, defaultTimeout), cmp.Or(o.RetryTimeout, defaultTimeout)
	return o
}

// Package readiness decides whether an object is ready. Only Assess asks the cluster.
package readiness

import (
	"fmt"
	"strings"
	"time"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/manifest/escape"
	"github.com/deployer/deployer/pkg/resources"
)

// Status is the verdict on an object.
type Status string

// The verdicts, spelt as kapp prints them.
const (
	OK      Status = "ok"
	Ongoing Status = "ongoing"
	Failed  Status = "fail"
	// Error means that the object could not be judged.
	Error Status = "error"
)

// State is a verdict with its reason.
type State struct {
	Status  Status
	Message string
	// Unblocks lets the steps that wait for the object start, although the wait for it goes on.
	Unblocks bool
	// Timed means that the verdict can change while the object stays the same, so the caller must poll.
	Timed bool
}

// Judge holds the settings that readiness depends on. The zero Judge has no wait rules.
type Judge struct {
	Config *config.Config
	// KappRules follows kapp: old replicas may remain in a Deployment, OnDelete workloads
	// wait for their pods to be updated, and ReplicaSets, ReplicationControllers
	// and custom resources are ready once they exist.
	KappRules bool
	// IgnoreFailingAPIServices counts every APIService as ready.
	IgnoreFailingAPIServices bool

	// Manifest is the manifest of the object being judged, and Before is the live object before the deploy. Either may be nil.
	Manifest, Before *resources.Object

	// clockOffset is how far the API server's clock is ahead.
	clockOffset time.Duration
	// started and replicaSets are the arguments of State.
	started     time.Time
	replicaSets []*resources.Object
}

func (j Judge) now() time.Time { return time.Now().Add(j.clockOffset) }

// State judges a live object. The wait began at started, and replicaSets
// matters only where needsReplicaSets says so.
func (j Judge) State(o *resources.Object, started time.Time, replicaSets []*resources.Object) State {
	j.started, j.replicaSets = started, replicaSets
	if judge := j.byKind(o); judge != nil {
		return judge(o).escaped()
	}
	return ready
}

// escaped keeps a controller's message inside one line of output.
func (s State) escaped() State {
	if s.Status != Error { // a script's error is laid out in lines
		s.Message = escape.Line(s.Message)
	}
	return s
}

// byKind returns the function that judges an object, or nil if it is ready once it exists.
func (j Judge) byKind(o *resources.Object) func(*resources.Object) State {
	switch kind := manifest.Kind(o); {
	case isCarvel(o):
		return carvel
	case manifest.Terminating(o):
		return Leaving
	case j.waitRule(o) != nil:
		return j.byRule
	case kind == manifest.Deployment:
		return j.deployment
	case kind == manifest.StatefulSet:
		return j.statefulSet
	case kind == manifest.DaemonSet:
		return j.daemonSet
	case kind == manifest.Job:
		return j.jobOrSuspended
	case (kind == manifest.ReplicaSet || kind == replicationController) && !j.KappRules:
		return replicaSet
	case kind == manifest.Pod:
		return j.pod
	case kind == manifest.Service:
		return service
	case kind == manifest.CRD:
		return j.crd
	case kind == manifest.APIService && !j.IgnoreFailingAPIServices:
		return j.apiService
	case config.IsCustomGroup(kind.Group) && !j.KappRules:
		return customResource
	}
	return nil
}

// MayWait reports whether an object can be anything but ready once it exists.
func (j Judge) MayWait(o *resources.Object) bool {
	if manifest.Kind(o) == manifest.Service && !manifest.Terminating(o) && j.waitRule(o) == nil {
		// The cluster IP is allocated within the write itself.
		return manifest.String(o.Object, "spec", "type") == loadBalancer
	}
	return j.byKind(o) != nil
}

// Completed judges a Helm hook: a Pod must have succeeded and a Job be complete.
func Completed(o *resources.Object) State {
	switch manifest.Kind(o) {
	case manifest.Job:
		return job(o).escaped()
	case manifest.Pod:
		if manifest.String(o.Object, "status", "phase") == "Running" {
			return ongoing("Waiting to complete")
		}
		return Judge{}.pod(o).escaped()
	}
	return ready
}

func (j Judge) waitRule(o *resources.Object) *config.WaitRule {
	if j.Config == nil {
		return nil
	}
	return j.Config.WaitRule(o)
}

// Leaving returns the state of an object that is being deleted.
func Leaving(o *resources.Object) State {
	if finalizers := o.GetFinalizers(); len(finalizers) > 0 {
		return ongoing("Waiting on finalizers: %s", strings.Join(finalizers, ", "))
	}
	return ongoing("Deleting")
}

var ready = State{Status: OK}

func ongoing(format string, args ...any) State {
	return State{Status: Ongoing, Message: fmt.Sprintf(format, args...)}
}

func failed(format string, args ...any) State {
	return State{Status: Failed, Message: fmt.Sprintf(format, args...)}
}

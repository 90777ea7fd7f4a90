package inspect

import (
	"context"
	"slices"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/resources"
)

// ordinaryReasons are those that every healthy rollout passes through.
var ordinaryReasons = []string{"NotObserved", "NotScheduled", "ContainersNotReady", "ContainersNotInitialized", "NoStatus", "Terminating"}

// blockingReasons are those that seldom go away without a fix.
var blockingReasons = []string{
	"Unschedulable", "FailedCreate", "FailedMount", "CrashLoopBackOff", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
	"CreateContainerConfigError", "CreateContainerError", "RunContainerError",
}

// Blocks reports whether a pod cannot be created, scheduled or started, rather than just being slow.
func (f Finding) Blocks() bool { return slices.Contains(blockingReasons, f.Reason) }

// Crashes reports whether a container keeps exiting and being restarted.
func (f Finding) Crashes() bool { return f.Reason == "CrashLoopBackOff" }

// maxWaitFindings limits the findings for each object, since they are shown in the progress output.
const maxWaitFindings = 3

// WhyWaiting returns what holds up each of the objects, blocking causes first. It is
// made to be called again and again: all objects share one LIST of each kind, and no log is read.
func WhyWaiting(ctx context.Context, c *cluster.Client, roots []*resources.Object) [][]Finding {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	findings := make([][]Finding, len(roots))
	for i, causes := range whyNotReady(ctx, c, roots...) {
		if manifest.Terminating(roots[i]) {
			causes = holds(roots[i])
		}
		var blocking, others []Finding
		for _, group := range merge(causes) {
			if f := newFinding(group); f.Blocks() {
				blocking = append(blocking, f)
			} else if !slices.Contains(ordinaryReasons, f.Reason) {
				others = append(others, f)
			}
		}
		all := slices.Concat(blocking, others)
		findings[i] = all[:min(len(all), maxWaitFindings)]
	}
	return findings
}

package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/internal/shell"
	"github.com/deployer/deployer/pkg/resources"
)

func podCauses(o *resources.Object, events events) []cause {
	pod := AsPod(o)
	if pod.Status.Phase == corev1.PodSucceeded || podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue {
		return nil
	}
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse && pod.Status.Phase == corev1.PodPending {
		return []cause{{object: o, reason: scheduled.Reason, message: scheduled.Message}}
	}
	var causes []cause
	if pod.Status.Reason != "" {
		causes = append(causes, cause{object: o, reason: pod.Status.Reason, message: pod.Status.Message})
	}
	for _, status := range ContainerStatuses(pod) {
		if c, found := containerCause(status, events); found {
			c.object, c.container = o, status.Name
			c.message = sentence("container "+status.Name, c.message)
			causes = append(causes, c)
		}
	}
	if len(causes) > 0 {
		return causes
	}
	if !slices.ContainsFunc(ContainerStatuses(pod), HasRun) {
		// Only events tell of a volume or a sandbox that cannot be set up.
		causes = withEvents(nil, o, events.where(func(e *corev1.Event) bool { return e.Reason != "FailedScheduling" }))
	}
	if ready := podCondition(pod, corev1.PodReady); len(causes) == 0 && ready.Message != "" {
		causes = []cause{{object: o, reason: ready.Reason, message: ready.Message}}
	}
	if len(causes) == 0 && pod.Status.Phase == corev1.PodPending && pod.Spec.NodeName == "" {
		return []cause{{object: o, reason: "NotScheduled", message: fmt.Sprintf("the scheduler %q has not looked at it; check that it is running", pod.Spec.SchedulerName)}}
	}
	return causes
}

// blocksRollout returns a cause if o is an unready pod of an old revision of a StatefulSet. The controller replaces no
// pod until all are ready, not even that one, so neither a rollout nor a rollback can proceed.
func blocksRollout(o, set *resources.Object) []cause {
	if manifest.Kind(set) != manifest.StatefulSet || manifest.Kind(o) != manifest.Pod || manifest.Terminating(o) ||
		manifest.Label(o, appsv1.StatefulSetRevisionLabel) == manifest.String(set.Object, "status", "updateRevision") ||
		podCondition(AsPod(o), corev1.PodReady).Status == corev1.ConditionTrue {
		return nil
	}
	return []cause{{object: o, reason: "OutdatedPod", message: fmt.Sprintf(
		"it is of an older revision, and the StatefulSet does not replace it while it is not ready. To go on: kubectl delete pod -n %s %s",
		shell.Quote(o.GetNamespace()), shell.Quote(o.GetName()))}}
}

// ContainerStatuses returns the states of a pod's containers, init containers first.
func ContainerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// HasRun reports whether a container has ever started, and so has a log.
func HasRun(status corev1.ContainerStatus) bool {
	return status.State.Running != nil || status.State.Terminated != nil || status.LastTerminationState.Terminated != nil
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func containerCause(status corev1.ContainerStatus, events events) (cause, bool) {
	state, last := status.State, status.LastTerminationState.Terminated
	probe := events.about(status.Name, "Unhealthy")
	switch {
	case status.Ready:
		return cause{}, false
	case state.Terminated != nil && status.RestartCount > 0:
		return crashLoop(state.Terminated, probe, currentLog), state.Terminated.ExitCode != 0
	case state.Terminated != nil:
		return cause{reason: "ContainerFailed", message: describeExit(state.Terminated), log: currentLog}, state.Terminated.ExitCode != 0
	case state.Running != nil:
		if failing := probe.since(state.Running.StartedAt.Time).newest(); failing != "" {
			return cause{reason: "ProbeFailed", message: failing, log: currentLog}, true
		}
		if last != nil {
			return crashLoop(last, probe, previousLog), true
		}
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" && last != nil:
		return crashLoop(last, probe, previousLog), true
	case state.Waiting != nil:
		return waitingCause(state.Waiting, events.about(status.Name, "Failed"))
	}
	return cause{}, false
}

// crashLoop reports CrashLoopBackOff for every state that a restarting container passes through, so that
// the reason stays the same.
func crashLoop(exit *corev1.ContainerStateTerminated, probe events, log logSource) cause {
	return cause{reason: "CrashLoopBackOff", message: sentence(describeExit(exit), probe.since(exit.StartedAt.Time).newest()), log: log}
}

func waitingCause(waiting *corev1.ContainerStateWaiting, failures events) (cause, bool) {
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return cause{}, false
	case "ErrImagePull", "ImagePullBackOff":
		// While the kubelet backs off, only an event still holds the registry's answer.
		answer := failures.where(func(e *corev1.Event) bool { return strings.HasPrefix(e.Message, "Failed to pull") })
		return cause{reason: "ImagePullBackOff", message: cmp.Or(answer.newest(), waiting.Message)}, true
	}
	return cause{reason: waiting.Reason, message: waiting.Message}, true
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d", exit.ExitCode)
	if exit.Reason != "" && exit.Reason != "Error" {
		text += " (" + exit.Reason + ")"
	}
	return sentence(text, strings.TrimSpace(exit.Message))
}

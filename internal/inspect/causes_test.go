package inspect

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/deployer/deployer/internal/testcluster/stage"
)

func warning(reason, message string) events {
	return events{{
		Type: corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC),
		InvolvedObject: corev1.ObjectReference{FieldPath: "spec.containers{web}"},
	}}
}

func TestCauses(t *testing.T) {
	pod := func(container string) string {
		return "{apiVersion: v1, kind: Pod, status: {containerStatuses: [{name: web, " + container + "}]}}"
	}
	custom := func(status string) string {
		return "{apiVersion: example.com/v1, kind: Database, metadata: {generation: 2}, status: " + status + "}"
	}
	for name, c := range map[string]struct {
		object string
		events events
		want   string
	}{
		"ready pod": {"{apiVersion: v1, kind: Pod, status: {conditions: [{type: Ready, status: 'True'}]}}", warning("FailedMount", "once"), ""},
		"image pull": {pod("state: {waiting: {reason: ImagePullBackOff, message: backing off}}"), warning("Failed", "Failed to pull image: denied"),
			"ImagePullBackOff: container web: Failed to pull image: denied"},
		"image pull without events": {pod("state: {waiting: {reason: ErrImagePull, message: not found}}"), nil, "ImagePullBackOff: container web: not found"},
		"missing Secret in env": {pod("state: {waiting: {reason: CreateContainerConfigError, message: secret db not found}}"), nil,
			"CreateContainerConfigError: container web: secret db not found"},
		"missing ConfigMap in a volume": {pod("state: {waiting: {reason: ContainerCreating}}"), warning("FailedMount", "configmap c not found"),
			"FailedMount: configmap c not found"},
		"scheduled since":       {pod("state: {waiting: {reason: ContainerCreating}}"), warning("FailedScheduling", "no nodes"), ""},
		"mounted since":         {pod("state: {running: {}}"), warning("FailedMount", "once"), ""},
		"failing probe":         {pod("state: {running: {}}"), warning("Unhealthy", "Readiness probe failed"), "ProbeFailed: container web: Readiness probe failed"},
		"probe of an older run": {pod("state: {running: {startedAt: '2025-06-01T00:00:00Z'}}"), warning("Unhealthy", "old"), ""},
		"killed by its probe": {pod("state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137}}"), warning("Unhealthy", "Liveness probe failed"),
			"CrashLoopBackOff: container web: exited with code 137: Liveness probe failed"},
		"out of memory": {pod("restartCount: 1, state: {terminated: {exitCode: 137, reason: OOMKilled}}"), nil,
			"CrashLoopBackOff: container web: exited with code 137 (OOMKilled)"},
		"finished container": {pod("state: {terminated: {exitCode: 0}}"), nil, ""},
		"evicted":            {"{apiVersion: v1, kind: Pod, status: {phase: Failed, reason: Evicted, message: low on memory}}", nil, "Evicted: low on memory"},
		"no scheduler": {"{apiVersion: v1, kind: Pod, spec: {schedulerName: nobody}, status: {phase: Pending}}", nil,
			`NotScheduled: the scheduler "nobody" has not looked at it; check that it is running`},
		"bound claim":                   {"{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Bound}}", warning("ProvisioningFailed", "once"), ""},
		"load balancer with an address": {"{apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: a}]}}}", nil, ""},
		"paused Deployment": {"{apiVersion: apps/v1, kind: Deployment, status: {conditions: [{type: Available, status: 'False'}, {type: Progressing, status: Unknown, reason: DeploymentPaused}]}}", nil,
			"DeploymentPaused: Progressing is Unknown"},
		"false condition": {custom("{conditions: [{type: Ready, status: 'False', reason: NoDisk, message: full}, {type: Degraded, status: 'False'}, {type: Reconciling, status: 'False'}]}"), nil,
			"NoDisk: Ready is False: full"},
		"condition of trouble": {custom("{conditions: [{type: Stalled, status: 'True'}]}"), warning("Sync", "no access"), "Stalled: Stalled is True | Sync: no access"},
		"stale status": {custom("{observedGeneration: 1, conditions: [{type: Ready, status: 'False', observedGeneration: 1}]}"), nil,
			"NotObserved: its controller has not seen generation 2 yet"},
		"odd status": {custom("{conditions: {ready: 1}, observedGeneration: one}"), nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, cause := range causesIn(stage.Parse(t, c.object), c.events) {
				got = append(got, cause.reason+": "+cause.message)
			}
			assert.Equal(t, c.want, strings.Join(got, " | "))
		})
	}
}

func TestTailIsBounded(t *testing.T) {
	lines := tail(strings.Repeat("early\n", 50)+"x"+strings.Repeat("é", maxTextLength)+"\r\nlast", maxLogLines)
	assert.Len(t, lines, maxLogLines)
	assert.Equal(t, []string{"x" + strings.Repeat("é", maxTextLength/2-1) + "...", "last"}, lines[maxLogLines-2:])
}

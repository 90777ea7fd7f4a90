package inspect

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/cluster"
	"github.com/deployer/deployer/internal/testcluster/stage"
	"github.com/deployer/deployer/pkg/resources"
)

const crashing = "containerStatuses: [{name: web, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 2}}}]"

func awaitFinding(t *testing.T, s *stage.Stage, o *resources.Object, reason, text string) (found Finding) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		findings := Diagnose(t.Context(), s.Client, o)
		i := slices.IndexFunc(findings, func(f Finding) bool { return f.Reason == reason && strings.Contains(f.Message, text) })
		require.GreaterOrEqual(c, i, 0, "no %s in %v", reason, findings)
		found = findings[i]
	}, stage.Patience, 5*stage.Tick)
	return found
}

func echoRequest(w http.ResponseWriter, r *http.Request, _ string) {
	_, _ = fmt.Fprintf(w, "%s\npanic\n", r.URL.RawQuery)
}

func TestDiagnoseMergesCurrentPods(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	s.Logs = echoRequest
	web := s.Deployment("web", 3, "")
	for _, pod := range s.Pods("", 3) {
		s.SetStatus(pod, crashing)
	}
	finding := awaitFinding(t, s, web, "CrashLoopBackOff", "container web: exited with code 2")
	assert.Regexp(t, "^pod/web-.* and 2 more$", finding.Object)
	assert.Equal(t, []string{"container=web&previous=true&tailLines=10", "panic"}, finding.LogLines)

	s.Patch(web, "{spec: {template: {metadata: {labels: {new: ''}}, spec: {schedulerName: default-scheduler, nodeSelector: {no-such: node}}}}}")
	awaitFinding(t, s, web, "Unschedulable", "node(s) didn't match")
	for _, finding := range Diagnose(t.Context(), s.Client, web) {
		assert.NotEqual(t, "CrashLoopBackOff", finding.Reason, "the old revision's pods are not the cause")
	}
}

func TestDiagnoseFailedJob(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	s.Logs = echoRequest
	job := s.Create("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, %s}}}}", stage.PodSpec)
	s.SetStatus(s.Pods("", 1)[0], "phase: Failed, containerStatuses: [{name: web, state: {terminated: {exitCode: 1}}}]")
	awaitFinding(t, s, job, "BackoffLimitExceeded", "Failed is True")
	assert.Equal(t, []string{"container=web&previous=false&tailLines=10", "panic"}, awaitFinding(t, s, job, "ContainerFailed", "code 1").LogLines)
	assert.Len(t, Diagnose(t.Context(), s.Client, job), 2)
}

func TestDiagnoseQuota(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	s.SetStatus(s.Create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 0}}}"), "hard: {pods: 0}, used: {pods: 0}")
	web := s.Deployment("web", 1, "")
	job := s.Create("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {restartPolicy: Never, %s}}}}", stage.PodSpec)
	assert.Equal(t, web.String(), awaitFinding(t, s, web, "FailedCreate", "exceeded quota").Object)
	awaitFinding(t, s, job, "FailedCreate", "exceeded quota")
}

func TestDiagnoseUsesOnlyThePodsOwnEvents(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	pod := s.Create("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {%s}}", stage.PodSpec)
	const event = "{apiVersion: v1, kind: Event, metadata: {generateName: e}, type: Warning, reason: %s, message: text, involvedObject: {kind: Pod, name: p, namespace: %s, uid: %s}}"
	s.Create(event, "FailedMount", s.Namespace, pod.GetUID())
	s.Create(event, "OfAnEarlierPod", s.Namespace, "other")
	assert.Equal(t, []Finding{{Object: pod.String(), Reason: "FailedMount", Message: "text"}}, Diagnose(t.Context(), s.Client, pod))
	withoutEvents := Diagnose(t.Context(), s.User("{apiGroups: [''], resources: [pods], verbs: [get]}"), pod)
	require.Len(t, withoutEvents, 1)
	assert.Equal(t, "NotScheduled", withoutEvents[0].Reason)

	s.SetStatus(pod, "conditions: [{type: Ready, status: 'True'}]")
	assert.Empty(t, Diagnose(t.Context(), s.Client, pod))
}

func TestDiagnoseWhatNobodyProvides(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	claim := s.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
spec: {storageClassName: missing, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	pod := s.Create("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], %s}}", stage.PodSpec)
	assert.Equal(t, claim.String(), awaitFinding(t, s, pod, "ClaimNotBound", `"missing" not found`).Object)

	service := s.Create("{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}")
	awaitFinding(t, s, service, "NoAddress", "load balancer")

	s.Patch(claim, "{metadata: {finalizers: [example.com/hold]}}")
	defer s.Patch(claim, "{metadata: {finalizers: null}}")
	_, err := s.Client.Delete(t.Context(), claim)
	require.NoError(t, err)
	assert.Equal(t, pod.String(), awaitFinding(t, s, claim, "ClaimInUse", "data").Object)
}

func TestDiagnoseFinalizers(t *testing.T) {
	t.Parallel()
	s := stage.New(t)
	held := s.Create("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}")
	namespace, err := s.Client.Get(t.Context(), cluster.Ref{Kind: cluster.Namespaces, Name: s.Namespace})
	require.NoError(t, err)
	_, err = s.Client.Delete(t.Context(), namespace)
	require.NoError(t, err)

	assert.Equal(t, held.String(), awaitFinding(t, s, namespace, "Finalizers", "example.com/hold").Object)
	awaitFinding(t, s, held, "Finalizers", "example.com/hold")
	s.Patch(held, "{metadata: {finalizers: null}}")
	assert.Empty(t, Diagnose(t.Context(), s.Client, held))
}

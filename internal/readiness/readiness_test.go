package readiness

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/config"
	"github.com/deployer/deployer/internal/manifest/names"
	"github.com/deployer/deployer/pkg/resources"
)

const (
	deploymentKind = "apps/v1 Deployment"
	statefulKind   = "apps/v1 StatefulSet"
	daemonKind     = "apps/v1 DaemonSet"
	apiKind        = "apiregistration.k8s.io/v1 APIService"
	appKind        = "kappctrl.k14s.io/v1alpha1 App"
	customKind     = "a.io/v1 B"
	seen           = "observedGeneration: 2, "
	deleted        = "deletionTimestamp: '2024-01-01T00:00:00Z'"
)

// sample is an object of generation 2; its parts are the insides of YAML flow maps.
type sample struct{ kind, metadata, spec, status string }

func (s sample) object(t *testing.T) *resources.Object {
	t.Helper()
	apiVersion, kind, _ := strings.Cut(s.kind, " ")
	objects, err := resources.Parse("x.yml", []byte("apiVersion: "+apiVersion+"\nkind: "+kind+
		"\nmetadata: {name: x, generation: 2, "+s.metadata+"}\nspec: {"+s.spec+"}\nstatus: {"+s.status+"}"))
	require.NoError(t, err)
	return objects[0]
}

// conditions turns Type=Status pairs into a status field.
func conditions(pairs ...string) string {
	list := ""
	for _, pair := range pairs {
		name, status, _ := strings.Cut(pair, "=")
		list += "{type: " + name + ", status: '" + status + "', reason: R, message: M, lastUpdateTime: '2024-01-01T12:00:00Z'},"
	}
	return "conditions: [" + list + "]"
}

func verdict(s State) string { return strings.TrimSpace(string(s.Status) + " " + s.Message) }

func specWritten(clock string) string {
	return "managedFields: [{time: '2024-01-01T" + clock + "Z', fieldsV1: {'f:spec': {}}}, {time: '2024-01-02T00:00:00Z', fieldsV1: {'f:status': {}}}]"
}

func TestState(t *testing.T) {
	const up = seen + "replicas: 1, readyReplicas: 1, updatedReplicas: 1, "
	stuck := seen + "unavailableReplicas: 1, " + conditions("Progressing=False")
	for _, c := range []struct {
		sample
		want, kapp string // kapp is set where its rules differ
	}{
		{sample{"v1 ConfigMap", "", "", ""}, "ok", ""},
		{sample{"v1 PersistentVolumeClaim", "", "", "phase: Pending"}, "ok", ""},
		{sample{"v1 ConfigMap", deleted, "", ""}, "ongoing Deleting", ""},
		{sample{deploymentKind, deleted + ", finalizers: [a, b]", "", up}, "ongoing Waiting on finalizers: a, b", ""},

		{sample{deploymentKind, "", "", up}, "ok", ""},
		{sample{deploymentKind, "", "", "observedGeneration: 1, " + conditions("Progressing=False")}, "ongoing Waiting for generation 2 to be observed", ""},
		{sample{deploymentKind, "", "replicas: 3", up}, "ongoing Waiting for 2 replicas to be ready", ""},
		{sample{deploymentKind, "", "", seen + "replicas: 1, readyReplicas: 1"}, "ongoing Waiting for 1 replicas to be updated", "ok"},
		{sample{deploymentKind, "", "", seen + "replicas: 2, readyReplicas: 2, updatedReplicas: 1"}, "ongoing Waiting for 1 old replicas to be deleted", "ok"},
		{sample{deploymentKind, "", "", up + conditions("ReplicaFailure=True")}, "ongoing Deployment has encountered replica failure: R (message: M)", ""},
		{sample{deploymentKind, specWritten("11:50:00"), "", stuck}, "fail Deployment is not progressing: R (message: M)", ""},
		{sample{deploymentKind, specWritten("12:00:00"), "", stuck}, "ongoing Waiting for 1 unavailable replicas", ""},
		{sample{deploymentKind, "", "paused: true", seen}, "ok Deployment is paused", ""},
		{sample{deploymentKind, "", "replicas: 0", seen + conditions("Progressing=False")}, "ok", ""},

		{sample{statefulKind, "", "", ""}, "ongoing Waiting for generation 2 to be observed", ""},
		{sample{statefulKind, "", "", up}, "ok", ""},
		{sample{statefulKind, "", "replicas: 2", up}, "ongoing Waiting for 1 replicas to be updated", ""},
		{sample{statefulKind, "", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", up}, "ongoing Waiting for 1 replicas to be ready", ""},
		{sample{statefulKind, "", "replicas: 0", up}, "ongoing Waiting for 1 replicas to be deleted", ""},
		{sample{statefulKind, "", "updateStrategy: {type: OnDelete}", seen}, "ongoing Waiting for 1 replicas to be ready", "ongoing Waiting for 1 replicas to be updated"},
		{sample{statefulKind, "", "updateStrategy: {type: OnDelete}", seen + "replicas: 1, readyReplicas: 1"}, "ok", "ongoing Waiting for 1 replicas to be updated"},
		{sample{statefulKind, "", "minReadySeconds: 9", up}, "ongoing Waiting for 1 replicas to be available", ""},
		{sample{statefulKind, "", "minReadySeconds: 9", up + "availableReplicas: 1"}, "ok", ""},
		{sample{"apps/v1 ReplicaSet", "", "", ""}, "ongoing Waiting for generation 2 to be observed", "ok"},
		{sample{"apps/v1 ReplicaSet", "", "", seen + conditions("ReplicaFailure=True")}, "ongoing Waiting for 1 replicas to be ready: R (message: M)", "ok"},
		{sample{"apps/v1 ReplicaSet", "", "replicas: 0", seen}, "ok", ""},
		{sample{"v1 ReplicationController", "", "replicas: 2", up}, "ongoing Waiting for 1 replicas to be ready", "ok"},
		{sample{"v1 ReplicationController", "", "", up}, "ok", ""},
		{sample{daemonKind, "", "updateStrategy: {type: OnDelete}", seen + "numberUnavailable: 1"}, "ongoing Waiting for 1 unavailable pods", ""},
		{sample{daemonKind, "", "", seen}, "ok", ""},
		{sample{daemonKind, "", "", seen + "numberUnavailable: 1"}, "ongoing Waiting for 1 unavailable pods", ""},
		{sample{daemonKind, "", "updateStrategy: {type: OnDelete}", seen + "desiredNumberScheduled: 1"}, "ok", "ongoing Waiting for 1 updated pods to be scheduled"},

		{sample{"batch/v1 Job", "", "", "active: 1"}, "ongoing Waiting to complete (1 active, 0 failed, 0 succeeded)", ""},
		{sample{"batch/v1 Job", "", "suspend: true", ""}, "ok Suspended", ""},
		{sample{"batch/v1 Job", "", "parallelism: 0", ""}, "ok Suspended", ""},
		{sample{"batch/v1 Job", "", "suspend: false", conditions("Suspended=True")}, "ongoing Suspended", ""},
		{sample{"batch/v1 Job", "", "suspend: true", conditions("Failed=True")}, "fail Failed with reason R: M", ""},
		{sample{"batch/v1 Job", "", "", conditions("Complete=True")}, "ok Completed", ""},
		{sample{"batch/v1 Job", "", "", conditions("Failed=True")}, "fail Failed with reason R: M", ""},
		{sample{"v1 Pod", "", "", ""}, "ongoing Pending", ""},
		{sample{"v1 Pod", "", "", "phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]"}, "ongoing Pending: ErrImagePull", ""},
		{sample{"v1 Pod", "", "", "phase: Running, " + conditions("Initialized=True", "Ready=False")}, "ongoing Condition Ready is not True (False): R (message: M)",
			"ongoing Condition Ready is not True (False)"},
		{sample{"v1 Pod", "", "", "phase: Running, " + conditions("Initialized=True", "Ready=True", "PodScheduled=True")}, "ok", ""},
		{sample{"v1 Pod", "", "", "phase: Running, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]"}, "ongoing Waiting for generation 2 to be observed", ""},
		{sample{"v1 Pod", "", "", "phase: Succeeded"}, "ok", ""},
		{sample{"v1 Pod", "", "", "phase: Failed, reason: Evicted"}, "fail Phase is Failed: Evicted", ""},
		{sample{"v1 Pod", "", "", `phase: Failed, reason: "a\n::error::b"`}, `fail Phase is Failed: a\n::error::b`, ""},
		{sample{"v1 Pod", "", "", "phase: Unknown"}, "fail Phase is Unknown", ""},
		{sample{"v1 Service", "", "type: ExternalName", ""}, "ok", ""},
		{sample{"v1 Service", "", "clusterIP: None", ""}, "ok", ""},
		{sample{"v1 Service", "", "type: LoadBalancer", ""}, "ongoing ClusterIP is empty", ""},
		{sample{"v1 Service", "", "type: LoadBalancer, clusterIP: a", ""}, "ongoing Load balancer ingress is empty", ""},
		{sample{"v1 Service", "", "type: LoadBalancer, clusterIP: a", "loadBalancer: {ingress: [{ip: b}]}"}, "ok", ""},
		{sample{"apiextensions.k8s.io/v1 CustomResourceDefinition", "", "", conditions("NamesAccepted=True")}, "ongoing Condition Established is not set", ""},
		{sample{"apiextensions.k8s.io/v1 CustomResourceDefinition", "", "", conditions("NamesAccepted=True", "Established=True")}, "ok", ""},
		{sample{apiKind, "", "", ""}, "ongoing Condition Available is not set", ""},
		{sample{apiKind, "", "", conditions("Available=True")}, "ok", ""},

		{sample{appKind, "", "", ""}, "ongoing Waiting for generation 2 to be observed", ""},
		{sample{appKind, "", "", seen}, "ok", ""},
		{sample{appKind, "", "", seen + conditions("Reconciling=True")}, "ongoing Reconciling", ""},
		{sample{appKind, "", "", seen + conditions("ReconcileFailed=True")}, "fail Reconcile failed: R (message: M)", ""},
		{sample{appKind, deleted, "", seen + conditions("DeleteFailed=True")}, "fail Delete failed: R (message: M)", ""},
		{sample{"packaging.carvel.dev/v1alpha1 PackageInstall", deleted, "", seen}, "ongoing Deleting", ""},

		{sample{customKind, "", "", ""}, "ok", ""},
		{sample{customKind, "", "", conditions("Ready=False")}, "ongoing M", "ok"},
		{sample{customKind, "", "", conditions("Stalled=True")}, "fail M", "ok"},
		{sample{customKind, "", "", "observedGeneration: 1"}, "ongoing B generation is 2, but latest observed generation is 1", "ok"},
		{sample{customKind, "", "", "conditions: [{type: Ready, status: 'True', observedGeneration: 1}]"}, "ok", ""},
		{sample{customKind, "", "", "observedGeneration: 5c7f"}, "ok", ""},
		{sample{customKind, "", "", "conditions: {odd: shape}"}, "ok", ""},
	} {
		o := c.object(t)
		for kappRules, want := range map[bool]string{false: c.want, true: cmp.Or(c.kapp, c.want)} {
			judge := Judge{Config: config.Default(), KappRules: kappRules}
			assert.Equal(t, want, verdict(judge.State(o, time.Now(), nil)), "%v, KappRules %v", c.sample, kappRules)
			assert.True(t, want == "ok" || judge.MayWait(o), "%v must be watched", c.sample)
		}
	}
}

func TestStaleProgressWithoutManagedFields(t *testing.T) {
	o := sample{deploymentKind, "", "", seen + conditions("Progressing=False")}.object(t)
	noon := time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, Failed, Judge{}.State(o, noon.Add(-time.Minute), nil).Status)
	assert.Equal(t, Ongoing, Judge{}.State(o, noon.Add(time.Minute), nil).Status)
}

func TestADeploymentPastItsDeadline(t *testing.T) {
	stuck := func(written, spec string) *resources.Object {
		return sample{deploymentKind, specWritten(written), spec, seen + conditions("Progressing=False")}.object(t)
	}
	const spec = "progressDeadlineSeconds: 600"
	at := func(minute int, before *resources.Object) State {
		judge := Judge{Before: before, clockOffset: time.Until(time.Date(2024, 1, 1, 13, minute, 0, 0, time.UTC))}
		return judge.State(stuck("13:00:00", spec), time.Now(), nil)
	}
	assert.Equal(t, Failed, at(0, stuck("11:00:00", spec)).Status, "only its metadata changed")
	rescaled := stuck("11:00:00", spec+", replicas: 9")
	assert.Equal(t, State{Status: Ongoing, Message: "Waiting for 1 replicas to be ready", Timed: true}, at(9, rescaled))
	assert.Equal(t, Failed, at(11, rescaled).Status, "the new spec has had its deadline too")
}

func TestAJobThatSomebodyElseSuspendedIsNotReady(t *testing.T) {
	suspended := sample{"batch/v1 Job", "", "suspend: true", conditions("Suspended=True")}.object(t)
	assert.Equal(t, Ongoing, Judge{Manifest: sample{kind: "batch/v1 Job"}.object(t)}.State(suspended, time.Now(), nil).Status)
	assert.Equal(t, OK, Judge{Manifest: suspended}.State(suspended, time.Now(), nil).Status)
	assert.Equal(t, Ongoing, Completed(suspended).Status, "a hook must have run")
}

func TestReadyOnceItExists(t *testing.T) {
	for kind, judge := range map[string]Judge{
		"v1 Secret": {}, "v1 Service": {}, "batch/v1 CronJob": {}, "apps/v1 ReplicaSet": {KappRules: true},
		customKind: {KappRules: true}, apiKind: {IgnoreFailingAPIServices: true},
	} {
		o := sample{kind: kind, spec: "clusterIP: a"}.object(t)
		assert.False(t, judge.MayWait(o), kind)
		assert.Equal(t, OK, judge.State(o, time.Now(), nil).Status, kind)
	}
}

func TestMinimumReplicas(t *testing.T) {
	set := func(owner, revision, available string) *resources.Object {
		return sample{"apps/v1 ReplicaSet", "ownerReferences: [{uid: " + owner + ", controller: true}], annotations: {" +
			names.Revision + ": '" + revision + "'}", "", "availableReplicas: " + available}.object(t)
	}
	sets := []*resources.Object{set("u", "1", "9"), set("stranger", "2", "9"), set("u", "2", "2")}
	for minimum, want := range map[string]string{
		"2": "ok", "59%": "ok", "0": "ok",
		"60%":  "ongoing Waiting for at least 3 available replicas (currently 2 available)",
		"99":   "ongoing Waiting for at least 5 available",
		"most": "error Annotation",
	} {
		o := sample{deploymentKind, "uid: u, annotations: {" + names.Revision + ": '2', " + names.MinimumReplicas + ": '" + minimum + "'}",
			"replicas: 5", seen + "unavailableReplicas: 3"}.object(t)
		assert.True(t, needsReplicaSets(o))
		assert.Contains(t, verdict(Judge{}.State(o, time.Now(), sets)), want, minimum)
		assert.NotEqual(t, OK, Judge{}.State(o, time.Now(), sets[:2]).Status)
	}
	assert.False(t, needsReplicaSets(sample{kind: deploymentKind}.object(t)))
}

func TestCompleted(t *testing.T) {
	for s, want := range map[sample]Status{
		{kind: "v1 Pod", status: "phase: Running, " + conditions("Initialized=True", "Ready=True", "PodScheduled=True")}: Ongoing,
		{kind: "v1 Pod", status: "phase: Succeeded"}:                OK,
		{kind: "v1 Pod", status: "phase: Failed"}:                   Failed,
		{kind: "batch/v1 Job"}:                                      Ongoing,
		{kind: "batch/v1 Job", status: conditions("Complete=True")}: OK,
		{kind: deploymentKind}:                                      OK,
	} {
		assert.Equal(t, want, Completed(s.object(t)).Status, s)
	}
}

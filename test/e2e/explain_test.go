package e2e

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFailedWaitExplainsItself(t *testing.T) {
	t.Parallel()
	web := Deployment("web", "web:2")
	for name, test := range map[string]struct {
		broken Manifest
		cause  string
	}{
		"image pull":    {web.Pods(ImagePullBackOff), "ImagePullBackOff"},
		"crash loop":    {web.Pods(CrashLoopBackOff), "CrashLoopBackOff"},
		"unschedulable": {web.With("spec: {template: {spec: {nodeSelector: {disk: none}}}}"), "didn't match Pod's node affinity/selector"},
		"quota":         {web + Object("v1", "ResourceQuota", "none").With(`spec: {hard: {pods: "0"}}`), "quota: none"},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(Deployment("web", "web:1") + ConfigMap("old"))
			failed := e.DeployFails(test.broken+ConfigMap("new"), "--wait-timeout", "6s")
			assert.Contains(t, failed.Stderr, test.cause)
			assert.Regexp(t, `(?is)not applied.*configmap/old`, failed.Stderr)
			assert.Contains(t, failed.Stderr, e.Expand("deployer rollback -a $APP -n $NS --to 1"))
			assert.True(t, e.Exists("configmap/old"))
		})
	}
}

func TestStuckDeleteNamesTheFinalizer(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("held").With("metadata: {finalizers: [example.com/hold]}"))
	assert.Contains(t, e.Fail("delete", "-a", e.App, "-y", "--wait-timeout", "1s").Stderr, "example.com/hold")

	e.Patch("operator", "configmap/held", "metadata: {finalizers: null}")
	e.Delete()
	assert.Empty(t, e.Names("configmap"))
}

func TestStatusGivesAnExitCode(t *testing.T) {
	e := New(t)
	e.Deploy(Deployment("web", "web:1").Pods(Unready)+ConfigMap("settings"), "--wait=false")
	assert.Contains(t, e.Fail("status", "-a", e.App).Stdout, "ongoing")

	waiting := e.Start("status", "-a", e.App, "--wait", "--tty=false")
	waiting.AwaitOutput("ongoing")
	e.SetPods("app=web", Ready)
	assert.Equal(t, 0, waiting.Wait().Code)
	assert.Empty(t, e.Record(func() { e.Run("status", "-a", e.App) }).Writes())

	e.Remove("configmap/settings")
	assert.Contains(t, e.Fail("status", "-a", e.App).Stdout, "Missing")
}

func TestConnectionProblemsGetOneSentence(t *testing.T) {
	e := New(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())

	for want, failed := range map[string]Result{
		`Cannot reach the cluster`: e.DeployFails(ConfigMap("a"), "--server", "https://"+closed.Addr().String()),
		`does not exist`:           e.DeployFails(ConfigMap("a"), "--kubeconfig", "missing"),
		`denied a request`:         e.Restricted().DeployFails(ConfigMap("a")),
	} {
		assert.Regexp(t, `^deployer: Error: .*(`+want+`).*\n.+\n$`, failed.Stderr)
	}
}

func TestAStatefulSetThatCannotGoBackNamesItsPod(t *testing.T) {
	e := New(t)
	set := Deployment("db", "db:1").With("{kind: StatefulSet, spec: {serviceName: db}}")
	e.Deploy(set)
	e.Deploy(set.Pods(ImagePullBackOff), skipWait)
	e.AwaitField("pod/db-0", ".status.containerStatuses[0].state.waiting.reason", "ImagePullBackOff")
	e.Deploy(set, skipWait)
	e.AwaitField("statefulset/db", ".status.observedGeneration", "3")
	assert.Contains(t, e.DeployFails(set, "--wait-timeout", "1s").Stderr, e.Expand("kubectl delete pod -n $NS db-0"))
	e.Remove("pod/db-0")
	e.Deploy(set)
}

package e2e

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These tests run kubectl in deployer's place. A harness that saw nothing would
// let every test of the form "nothing was written" pass.
func newKubectlEnv(t *testing.T) *Env {
	e := NewPlain(t)
	e.program = "kubectl"
	return e
}

func TestHarnessRecordsOnlyTheCommandsRequests(t *testing.T) {
	e := newKubectlEnv(t)
	requests := e.Record(func() {
		e.Create("test", ConfigMap("bystander"))
		e.Run("create", "configmap", "real")
		e.Run("create", "configmap", "dry", "--dry-run=server")
		e.Run("get", "configmaps")
	}).To("configmaps")

	assert.Len(t, requests, 3)
	assert.Len(t, requests.Writes().Named("real"), 1)
	assert.Len(t, requests.Writes(), 1)
	assert.Len(t, requests.DryRuns(), 1)
	assert.Len(t, requests.Verb("list"), 1)
	assert.Equal(t, []string{"bystander", "real"}, e.Names("configmap"))
}

func TestHarnessWritesAsOtherManagers(t *testing.T) {
	e := newKubectlEnv(t)
	e.Apply("owner", Deployment("web", "web:1").With("spec: {replicas: 1}")+Service("web")+Secret("web", "key", "value")+
		Namespace("$NS-b")+ConfigMap("far").In("$NS-b")+CRD("Widget")+Custom("Widget", "a").With("spec: {size: 1}"))
	e.Scale("autoscaler", "deployment/web", 2)
	e.SetImage("person", "deployment/web", "web", "web:2")
	e.Update("labeller", "widget.$GROUP/a", func(o *unstructured.Unstructured) { o.SetLabels(map[string]string{"a": "b"}) })

	assert.Equal(t, "2", e.Field("deployment/web", ".spec.replicas"))
	assert.Equal(t, []string{"autoscaler"}, e.Managers("deployment/web", ".spec.replicas"))
	assert.Equal(t, []string{"person"}, e.Managers("deployment/web", `.spec.template.spec.containers[name="web"].image`))
	assert.Equal(t, []string{"owner", "person"}, e.Managers("deployment/web", ".spec.template"))
	assert.Equal(t, []string{"a"}, e.Names("widget.$GROUP", "a=b"))
	assert.True(t, e.Exists("$NS-b/configmap/far"))
	assert.False(t, e.Exists("configmap/far"))

	e.Remove("crd/widgets.$GROUP")
	e.Eventually("the widget to go", func() bool { return !e.Exists("widget.$GROUP/a") })
}

func TestHarnessPodStates(t *testing.T) {
	e := newKubectlEnv(t)
	e.Apply("test", Job("good", "job:1")+Job("bad", "job:1").Pods(Failed)+Deployment("web", "web:1").Pods(CrashLoopBackOff))
	e.AwaitField("job/good", `.status.conditions[?(@.type=="Complete")].status`, "True")
	e.AwaitField("job/bad", `.status.conditions[?(@.type=="Failed")].status`, "True")
	assert.Empty(t, e.Field("deployment/web", ".status.readyReplicas"))

	e.SetPods("app=web", Ready)
	e.AwaitField("deployment/web", ".status.readyReplicas", "1")
}

func TestHarnessRestrictsAUser(t *testing.T) {
	reader := newKubectlEnv(t).Restricted(Rule{Verbs: "get list", Resources: "configmaps"})
	reader.Run("get", "configmaps")
	assert.Contains(t, reader.Fail("get", "configmaps", "--all-namespaces").Stderr, "forbidden")
	assert.Contains(t, reader.Fail("create", "configmap", "a").Stderr, "forbidden")
}

func TestHarnessProxyInjectsFaults(t *testing.T) {
	e := newKubectlEnv(t)
	var last atomic.Int64
	flaky := e.Proxy(func(c *Call) {
		last.Store(int64(c.Write))
		switch c.Write {
		case 1:
			c.Answer(http.StatusServiceUnavailable)
		case 2:
			c.Act()
			c.Drop()
		case 3:
			c.Answer(http.StatusTooManyRequests, "Retry-After", "0")
		case 4:
			c.Act()
		}
	})
	watch := flaky.Start("get", "configmaps", "--watch")
	watch.AwaitOutput("kube-root-ca.crt")

	assert.Contains(t, flaky.Fail("create", "configmap", "refused").Stderr, "injected fault")
	flaky.Fail("create", "configmap", "unanswered")
	flaky.Run("create", "configmap", "retried")

	assert.EqualValues(t, 4, last.Load())
	assert.Equal(t, []string{"retried", "unanswered"}, e.Names("configmap"))
	watch.AwaitOutput("retried")
}

func TestHarnessKillsAfterAWrite(t *testing.T) {
	e := newKubectlEnv(t)
	file := e.File("app.yaml", ConfigMap("a")+ConfigMap("b")+ConfigMap("c"))
	require.True(t, e.KillAfterWrite(2, "create", "--validate=false", "-f", file))
	assert.Equal(t, []string{"a", "b"}, e.Names("configmap"))
	assert.False(t, e.KillAfterWrite(2, "create", "configmap", "d"))
}

func TestHarnessWebhookMutatesAndRejects(t *testing.T) {
	e := newKubectlEnv(t)
	e.Webhook("configmaps", func(a *Admission) error {
		if a.Operation == "DELETE" {
			return errors.New("keep it")
		}
		return unstructured.SetNestedField(a.Object.Object, "yes", "data", "injected")
	})
	e.Helm("install", "release", e.Chart(ConfigMap("a")))

	assert.Equal(t, "yes", e.Field("configmap/a", ".data.injected"))
	assert.Contains(t, e.Fail("delete", "configmap", "a").Stderr, "keep it")
}

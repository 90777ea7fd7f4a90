package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadWatchFallsBackToPolling(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*Call){
		"closed at once":  (*Call).Accept,
		"never answered":  (*Call).Stall,
		"open but silent": func(c *Call) { c.Accept(); c.Stall() },
	} {
		t.Run(name, func(t *testing.T) {
			e := NewPlain(t)
			var watches atomic.Int64
			e.Proxy(func(c *Call) {
				if c.IsWatch() {
					watches.Add(1)
					fault(c)
				}
			}).Deploy(Deployment("web", "web:1"))
			assert.Equal(t, "1", e.Field("deployment/web", ".status.availableReplicas"))
			assert.LessOrEqual(t, watches.Load(), int64(3))
		})
	}
}

func TestAWaitOutlastsARestartOfTheServer(t *testing.T) {
	e := NewPlain(t)
	var polls atomic.Int64
	proxied := e.Proxy(func(c *Call) {
		// More failures than the retries of one request cover.
		if c.IsWatch() || c.Method == http.MethodGet && strings.HasSuffix(c.URL.Path, "/deployments/web") && polls.Add(1) > 1 && polls.Load() < 11 {
			c.Answer(http.StatusServiceUnavailable)
		}
	})
	deploying := proxied.Start(proxied.DeployArgs(Deployment("web", "web:1").Pods(Unready))...)
	e.Eventually("the server to be back", func() bool { return polls.Load() >= 11 || !deploying.Running() })
	e.SetPods("app=web", Ready)
	assert.Zero(t, deploying.Wait().Code)
	assert.GreaterOrEqual(t, polls.Load(), int64(11))
}

func TestASuspendedJobIsReadyOnlyIfItsManifestSaysSo(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(Job("later", "job:1").With("spec: {suspend: true}"))
	e.Run("status", "-a", e.App)

	p := e.Start(e.DeployArgs(Job("queued", "job:1").Pods(Unready), "--tty=false")...)
	e.Eventually("the Job", func() bool { return e.Exists("job/queued") })
	e.Patch("queue", "job/queued", "spec: {suspend: true}")
	p.AwaitOutput("Suspended")
	e.Patch("queue", "job/queued", "spec: {activeDeadlineSeconds: 1, suspend: false}")
	assert.Contains(t, p.Wait().Stderr, "DeadlineExceeded")
}

func TestWorkloadsWhosePodsDoNotStartAreNotReady(t *testing.T) {
	e := NewPlain(t)
	stuck := func(name string) Manifest { return Deployment(name, "web:1").Pods(Unready) }
	p := e.Start(e.DeployArgs(stuck("a").With("{kind: StatefulSet, spec: {updateStrategy: {type: OnDelete}}}") +
		stuck("b").With("{kind: DaemonSet, spec: {updateStrategy: {type: OnDelete}}}") + stuck("c").With("kind: ReplicaSet") +
		stuck("d").With("{apiVersion: v1, kind: ReplicationController, spec: {selector: null}}"))...)
	e.Eventually("the pods", func() bool { return len(e.Names("pod")) >= 4 })
	assert.Equal(t, 4, strings.Count(e.Fail("status", "-a", e.App, "-o", "json").Stdout, `"ongoing"`))
	require.True(t, p.Running())
	e.SetPods("app", Ready)
	e.succeeded(p.Wait())
}

func TestACustomResourceIsGivenTimeForItsFirstStatus(t *testing.T) {
	e := NewPlain(t)
	crd := CRD("Widget").With(`spec: {versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}},
		additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[0].status'}]}]}`)
	assert.Contains(t, e.Deploy(crd+Custom("Widget", "ignored"), "--tty=false").Output(), "is its controller running?")
	assert.Contains(t, e.Deploy(crd+Custom("Widget", "ignored").With("spec: {size: 2}")).Stderr, "is its controller running?", "the brief log")

	// The controller answers right after deployer has seen the object without a status.
	result := e.Proxy(func(c *Call) {
		if c.Write > 0 && kindAndName(c.Payload) == "Widget/w" {
			c.Act()
			e.Patch("controller", widgetRef, "status: {conditions: [{type: Stalled, status: 'True', message: no quota}]}", "status")
		}
	}).DeployFails(crd + Custom("Widget", "w"))
	assert.Contains(t, result.Stderr, "no quota")
}

func TestADeploymentPastItsDeadlineFailsAtOnce(t *testing.T) {
	e := NewPlain(t)
	stuck := Deployment("web", "web:1").Pods(Unready)
	e.Deploy(stuck, "--wait=false")
	e.AwaitField("deployment/web", ".status.unavailableReplicas", "1")
	// The controller keeps this condition once it is there, so the test need not sit out ten minutes.
	e.Eventually("the deadline", func() bool {
		e.Patch("test", "deployment/web", `status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded, lastUpdateTime: '`+
			time.Now().Add(time.Second).UTC().Format(time.RFC3339)+`'}]}`, "status")
		return strings.Contains(e.Try("status", "-a", e.App).Output(), "not progressing")
	})
	time.Sleep(2 * time.Second) // times in an object are whole seconds
	assert.Contains(t, e.DeployFails(stuck.Annotate("note", "new")).Stderr, "ProgressDeadlineExceeded")
}

func TestAFailureEndsTheWaitsOfOtherSteps(t *testing.T) {
	t.Parallel()
	held := func(value string) Manifest {
		return frozenConfigMap(value).With("metadata: {finalizers: [example.com/hold]}")
	}
	release := func(e *Env) { e.Patch("test", "configmap/replaced", "metadata: {finalizers: null}") }
	prepare := func(t *testing.T) *Env {
		e := NewPlain(t)
		e.Deploy(held("1"))
		return e
	}
	t.Run("for a terminating object", func(t *testing.T) {
		e := prepare(t)
		defer release(e)
		result := e.Proxy(func(c *Call) {
			if c.Write > 0 && kindAndName(c.Payload) == "ConfigMap/denied" {
				e.Eventually("the deletion", func() bool { return e.Get("configmap/replaced").GetDeletionTimestamp() != nil })
				c.Answer(http.StatusForbidden)
			}
		}).DeployFails(held("2") + ConfigMap("denied"))
		assert.Contains(t, result.Stderr, "injected fault")
		assert.NotContains(t, result.Stderr, "Timed out")
	})
	t.Run("which has a timeout of its own", func(t *testing.T) {
		e := prepare(t)
		defer release(e)
		assert.Contains(t, e.DeployFails(held("2"), "--wait-resource-timeout", "1s").Stderr, "Resource timed out waiting after 1s")
	})
}

func TestAFailureIsReportedWhileASlowWriteGoesOn(t *testing.T) {
	e := NewPlain(t)
	sent, reported := make(chan struct{}), make(chan struct{})
	p := e.Proxy(func(c *Call) {
		switch object := kindAndName(c.Payload); {
		case c.Write > 0 && object == "ConfigMap/denied":
			<-sent
			c.Answer(http.StatusForbidden)
		case c.Write > 0 && object == "ConfigMap/slow":
			close(sent)
			select {
			case <-reported:
			case <-c.Context().Done():
			}
		}
	}).Start(e.DeployArgs(ConfigMap("denied") + ConfigMap("slow"))...)
	p.AwaitOutput("injected fault")
	close(reported)
	assert.Equal(t, 1, p.Wait().Code)
	assert.True(t, e.Exists("configmap/slow"))
}

func TestAStalledWriteEndsWithTheApplyTimeout(t *testing.T) {
	e := NewPlain(t)
	result := e.Proxy(func(c *Call) {
		if c.Write > 0 && kindAndName(c.Payload) == "ConfigMap/a" {
			c.Stall()
		}
	}).DeployFails(ConfigMap("a"), "--apply-timeout", "1s")
	assert.Contains(t, result.Stderr, "Timed out waiting after 1s")
	assert.Empty(t, lockHolder(e))
}

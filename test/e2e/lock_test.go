package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func lockHolder(e *Env) string {
	e.t.Helper()
	var lock struct{ Holder string }
	require.NoError(e.t, json.Unmarshal([]byte(e.Get("configmap/$APP").GetAnnotations()["deployer/lock"]), &lock))
	return lock.Holder
}

func setLock(e *Env, holder string, expires time.Time) {
	e.t.Helper()
	lock := fmt.Sprintf(`{"count":99,"holder":%q,"id":"other","expires":%q}`, holder, expires.UTC().Format(time.RFC3339))
	e.Patch("test", "configmap/$APP", fmt.Sprintf("metadata: {annotations: {deployer/lock: %q}}", lock))
}

// startStuckDeploy starts a deploy that holds the lock while it waits for the
// pods of deployment/stuck. After that it would prune configmap/old.
func startStuckDeploy(e *Env) *Process {
	e.t.Helper()
	e.Deploy(ConfigMap("old"))
	p := e.Start(e.DeployArgs(Deployment("stuck", "web:1").Pods(Unready))...)
	e.Eventually("the deploy to begin", func() bool { return e.Exists("deployment/stuck") })
	return p
}

func TestLockKeepsOtherCommandsOut(t *testing.T) {
	e := New(t)
	first := startStuckDeploy(e)
	holder := lockHolder(e)
	require.Contains(t, holder, "(pid ")
	writes := e.Record(func() {
		for _, args := range [][]string{
			e.DeployArgs(ConfigMap("second")), e.DeployArgs(ConfigMap("second"), "--lock-timeout", "300ms"),
			{"delete", "-a", e.App, "-y"}, {"rollback", "-a", e.App, "-y"}, {"restart", "-a", e.App, "-y"},
		} {
			require.Contains(t, e.Fail(args...).Stderr, "is locked by "+holder)
		}
		require.Equal(t, 2, e.Diff(ConfigMap("second")).Code)
	}).Writes()
	require.Equal(t, writes.Named(e.App), writes, "only the holder's renewals")
	require.Equal(t, holder, lockHolder(e))

	second := e.Start(e.DeployArgs(ConfigMap("second"), "--lock-timeout", "2m")...)
	second.AwaitOutput("waiting for the app's lock, held by " + holder)
	e.SetPods("app=stuck", Ready)
	e.succeeded(first.Wait())
	e.succeeded(second.Wait())
	require.True(t, e.Exists("configmap/second"))
	require.False(t, e.Exists("deployment/stuck"))
}

func TestPlanMadeAgainUnderTheLockNeedsConsent(t *testing.T) {
	e := New(t)
	first := startStuckDeploy(e)
	second := e.WithStdin("y\nn\n").Start("deploy", "-a", e.App, "-f", e.input(ConfigMap("second")), "--lock-timeout", "2m")
	second.AwaitOutput("waiting for the app's lock")
	e.SetPods("app=stuck", Ready)
	e.succeeded(first.Wait())
	result := second.Wait()
	require.Equal(t, 1, result.Code)
	require.Equal(t, 2, strings.Count(result.Output(), "Continue?"))
	require.False(t, e.Exists("configmap/second"))
	require.Empty(t, lockHolder(e))
}

func TestDeployWaitingForADeleteMakesANewApp(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("slow").With("metadata: {finalizers: [example.com/hold]}"))
	deletion := e.Start("delete", "-a", e.App, "-y", "--tty=false")
	deletion.AwaitOutput("example.com/hold")
	deploy := e.Start(e.DeployArgs(Deployment("web", "web:1"), "--lock-timeout", "2m")...)
	deploy.AwaitOutput("waiting for the app's lock")
	e.Patch("test", "configmap/slow", "metadata: {finalizers: null}")
	e.succeeded(deletion.Wait())
	e.succeeded(deploy.Wait())
	require.JSONEq(t, `{"app":"web"}`, e.Field("deployment/web", ".spec.selector.matchLabels"))
	require.Equal(t, []string{"1 succeeded"}, revisionsOf(e))
	e.NoDiff(Deployment("web", "web:1"))
}

func TestSignalFreesTheLock(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			e := New(t)
			p := startStuckDeploy(e)
			p.Signal(signal)
			require.Equal(t, 1, p.Wait().Code)
			require.Empty(t, lockHolder(e))
			require.True(t, e.Exists("configmap/old"))
			require.Equal(t, []string{"1 succeeded", "2 failed"}, revisionsOf(e))
			e.Deploy(ConfigMap("next"))
			require.False(t, e.Exists("deployment/stuck"))
		})
	}
}

func TestLockLapsesAfterAKill(t *testing.T) {
	e := NewPlain(t)
	startStuckDeploy(e).Kill()
	killed := time.Now()
	var taken atomic.Pointer[time.Time]
	result := e.Proxy(BeforeWrite(1, func() { taken.Store(new(time.Now())) })).Deploy(ConfigMap("next"), "--lock-timeout", "1m")
	require.Contains(t, result.Stderr, "waiting for the app's lock")
	t.Logf("the lock lapsed after %s", taken.Load().Sub(killed))
	require.WithinDuration(t, killed, *taken.Load(), 30*time.Second)
	require.Equal(t, []string{"1 succeeded", "2 unfinished", "3 succeeded"}, revisionsOf(e))
	require.False(t, e.Exists("deployment/stuck"))
}

func TestLockIsRenewedWhileWorking(t *testing.T) {
	e := NewPlain(t)
	p := startStuckDeploy(e)
	const path = ".metadata.annotations.deployer/lock"
	e.Patch("test", "configmap/$APP", "metadata: {labels: {edited: meanwhile}}")
	first := e.Field("configmap/$APP", path)
	e.Eventually("a renewal", func() bool { return e.Field("configmap/$APP", path) != first })
	e.SetPods("app=stuck", Ready)
	e.succeeded(p.Wait())
	require.Equal(t, "meanwhile", e.Field("configmap/$APP", ".metadata.labels.edited"))
}

func TestDeployThatLosesItsLockStopsWriting(t *testing.T) {
	t.Parallel()
	stopped := func(e *Env, p *Process) {
		e.t.Helper()
		result := p.Wait()
		require.Equal(e.t, 1, result.Code)
		require.Contains(e.t, result.Stderr, "lost the app's lock")
		require.True(e.t, e.Exists("configmap/old"))
		require.Equal(e.t, []string{"1 succeeded", "2 unfinished"}, revisionsOf(e))
	}
	t.Run("to another holder", func(t *testing.T) {
		e := New(t)
		p := startStuckDeploy(e)
		setLock(e, "other", time.Now().Add(time.Hour))
		stopped(e, p)
		require.Equal(t, "other", lockHolder(e))
	})
	t.Run("because it cannot renew it", func(t *testing.T) {
		e := NewPlain(t)
		var cut atomic.Bool
		p := startStuckDeploy(e.Proxy(func(c *Call) {
			if cut.Load() && c.Method == http.MethodPut && strings.HasSuffix(c.URL.Path, "/"+e.App) {
				c.Answer(http.StatusForbidden)
			}
		}))
		cut.Store(true)
		stopped(e, p)
	})
}

func TestReleaseWhoseAnswerIsLostStillCounts(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a"))
	freed, taken := make(chan struct{}), make(chan struct{})
	var dropped atomic.Bool
	p := e.Proxy(func(c *Call) {
		releases := c.Method == http.MethodPut && strings.HasSuffix(c.URL.Path, "/"+e.App) && !strings.Contains(string(c.Payload), "holder")
		if releases && dropped.CompareAndSwap(false, true) {
			c.Act()
			close(freed)
			select {
			case <-taken:
			case <-c.Context().Done():
			}
			c.Drop()
		}
	}).Start(e.DeployArgs(ConfigMap("b"))...)
	e.Eventually("the release", dropped.Load)
	<-freed
	setLock(e, "other", time.Now().Add(time.Hour))
	close(taken)
	require.Equal(t, 0, p.Wait().Code)
	require.Equal(t, "other", lockHolder(e))
}

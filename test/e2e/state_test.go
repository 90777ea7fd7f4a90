package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDeletedRecordIsRecovered(t *testing.T) {
	t.Parallel()
	web := Deployment("web", "web:1")
	recovered := func(e *Env, flags ...string) {
		e.t.Helper()
		uid := e.UID("deployment/web")
		e.Plain().Deploy(web, append(flags, "--wait=false")...)
		require.Equal(e.t, uid, e.UID("deployment/web"))
		require.False(e.t, e.Exists("service/web"), "a kind that only the lost record named")
		require.Equal(e.t, SSA, e.Field("configmap/$APP", ".metadata.annotations.deployer/mode") == "ssa")
		require.JSONEq(e.t, `{"app":"web"}`, e.Field("deployment/web", ".spec.template.metadata.labels"))
	}
	t.Run("from the revisions", func(t *testing.T) {
		e := New(t)
		e.Deploy(web+Service("web"), "--wait=false")
		e.Remove("configmap/$APP")
		recovered(e)
		require.Equal(t, []string{"1 succeeded", "2 succeeded"}, revisionsOf(e))
	})
	t.Run("from the labels", func(t *testing.T) {
		e := New(t)
		e.Deploy(web+Service("web"), "--wait=false")
		e.Remove("configmap/$APP")
		for _, name := range e.Names("secret") {
			e.Remove("secret/" + name)
		}
		requireRefusal(e, e.DeployArgs(web), "pass --adopt to recover it")
		recovered(e, "--adopt")
	})
	t.Run("with the objects gone too", func(t *testing.T) {
		e := New(t)
		e.Deploy(ConfigMap("a", "v", "1"))
		e.Remove("configmap/$APP")
		e.Remove("configmap/a")
		e.Run("rollback", "-a", e.App, "--to", "1", "-y")
		require.Equal(t, "1", e.Field("configmap/a", ".data.v"))
	})
}

func TestAppHoldsTheNamespaceOfItsState(t *testing.T) {
	t.Parallel()
	m := Namespace("own-$ID") + ConfigMap("a")
	t.Run("first made and last deleted", func(t *testing.T) {
		e := New(t)
		require.Equal(t, "namespaces", e.Record(func() { e.Deploy(m, "-n", "own-$ID") }).Writes()[0].Resource)
		require.Contains(t, e.Deploy(ConfigMap("a"), "-n", "own-$ID", allowDataLoss).Stderr, "is kept while the app needs it")
		writes := e.Record(func() { e.Delete("-n", "own-$ID", "--wait=false") }).Writes()
		require.Equal(t, "namespaces", writes[len(writes)-1].Resource)
	})
	t.Run("a delete that broke off", func(t *testing.T) {
		e := New(t)
		e.Deploy(m, "-n", "own-$ID")
		e.Create("hand", ConfigMap("slow").In("own-$ID").With("metadata: {finalizers: [example.com/hold]}"))
		e.Proxy(func(c *Call) {
			if c.Method == http.MethodDelete && strings.HasSuffix(c.URL.Path, e.Expand("/own-$ID")) {
				c.Answer(http.StatusForbidden)
			}
		}).Fail("delete", "-a", e.App, "-y", "-n", "own-$ID")
		e.Delete("-n", "own-$ID", "--wait=false")
		require.NotNil(t, e.Get("namespace/own-$ID").GetDeletionTimestamp())
		e.Delete("-n", "own-$ID", "--wait=false")

		uid := e.UID("namespace/own-$ID")
		p := e.Start(e.DeployArgs(m, "-n", "own-$ID", "--tty=false")...)
		p.AwaitOutput("Waiting for the old object")
		e.Patch("hand", "own-$ID/configmap/slow", "metadata: {finalizers: null}")
		require.NotContains(t, e.succeeded(p.Wait()).Output(), "made again")
		require.NotEqual(t, uid, e.UID("namespace/own-$ID"))
		e.NoDiff(m, "-n", "own-$ID")
	})
}

func TestRenameMovesTheHistory(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "1"))
	e.Deploy(ConfigMap("a", "v", "2"))
	e.Run("rename", "-a", e.App, "--new-name", "renamed", "-y")
	require.Empty(t, e.Names("secret", "deployer/app=$APP"))
	e.Run("rollback", "-a", "renamed", "-y")
	require.Equal(t, "1", e.Field("configmap/a", ".data.v"))
	e.WithApp("renamed").Delete()
	require.Empty(t, slices.Concat(e.Names("configmap"), e.Names("secret")))
}

func TestFailedBookkeepingIsFinishedNextTime(t *testing.T) {
	e := New(t)
	e.Proxy(func(c *Call) {
		if c.Method == http.MethodPatch && strings.HasSuffix(c.URL.Path, ".v1") {
			c.Answer(http.StatusForbidden)
		}
	}).DeployFails(ConfigMap("a"))
	require.Empty(t, e.Record(func() { e.Deploy(ConfigMap("a")) }).Writes().Named("a"))
	require.Equal(t, []string{"1 unfinished", "2 succeeded"}, revisionsOf(e))
}

func TestANewAppInheritsNoRevisions(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "v", "1"))
	e.Deploy(ConfigMap("a", "v", "2"))
	// kapp deletes the app, leaves the Secrets, and makes another of its name.
	e.Remove("configmap/a")
	e.Patch("kapp", "configmap/$APP", `data: {spec: '{"labelKey": "kapp.k14s.io/app", "labelValue": "1"}'}`)
	require.Contains(t, e.Fail("rollback", "-a", e.App, "-y").Stderr, "no successful revision")
	e.Deploy(ConfigMap("b"))
	require.Equal(t, []string{"1 succeeded"}, revisionsOf(e))
}

func TestAKilledRenameByPrevAppIsFinished(t *testing.T) {
	e := New(t)
	for n := 1; ; n++ {
		old, renamed := e.WithApp(fmt.Sprint("old-", n)), e.WithApp(fmt.Sprint("new-", n))
		app := ConfigMap(fmt.Sprint("a-", n))
		old.Deploy(app, "--history-max", "0")
		args := renamed.DeployArgs(app, "--prev-app", old.App, "--history-max", "0")
		require.True(t, e.KillAfterWrite(n, args...))
		if !e.Exists("configmap/" + renamed.App) {
			continue
		}
		require.True(t, e.Exists("configmap/"+old.App))
		setLock(renamed, "", time.Time{})
		e.Run(args...)
		require.False(t, e.Exists("configmap/"+old.App))
		return
	}
}

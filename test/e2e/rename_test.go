package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenameKilledAtEachWrite(t *testing.T) {
	if SSA {
		t.Skip("runs without SSA=1")
	}
	prepare := func(e *Env) []string {
		e.Deploy(ConfigMap("a"))
		return []string{"rename", "-a", e.App, "--new-name", "renamed", "-y"}
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := NewPlain(t)
		args := prepare(e)
		require.True(t, e.KillAfterWrite(n, args...))
		var apps []*Env
		for _, app := range []*Env{e, e.WithApp("renamed")} {
			if app.Exists("configmap/$APP") {
				setLock(app, "dead", time.Now().Add(-time.Hour))
				apps = append(apps, app)
			}
		}
		// Whichever command comes next, under either name, leaves one copy of the state.
		survivor := apps[n%len(apps)]
		switch n % 3 {
		case 0:
			survivor.Delete()
			assert.Empty(t, slices.Concat(e.Names("secret"), e.Names("configmap", "kapp.k14s.io/is-app")))
			return
		case 1:
			survivor.Deploy(ConfigMap("a"))
		case 2:
			survivor = e.WithApp("renamed")
			if result := e.Try(args...); survivor.Field("configmap/$APP", ".metadata.annotations.deployer/other-name") != "" || result.Code != 0 {
				require.Contains(t, result.Stderr, "does not exist", "only a finished rename fails")
			}
		}
		assert.Equal(t, []string{survivor.App}, e.Names("configmap", "kapp.k14s.io/is-app"))
		assert.ElementsMatch(t, []string{fmt.Sprintf("deployer.%s.v1", survivor.App), fmt.Sprintf("deployer.%s.digests", survivor.App)}, e.Names("secret"))
	})
}

func TestANewAppInheritsNothingFromAKilledRename(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a"))
	e.Remove("secret/deployer.$APP.digests")
	require.True(t, e.KillAfterWrite(3, "rename", "-a", e.App, "--new-name", "other", "-y"))
	require.True(t, e.Exists("secret/deployer.other.v1"))
	other := e.WithApp("other")
	other.Deploy(ConfigMap("b"))
	assert.Equal(t, []string{"1 succeeded"}, revisionsOf(other))

	setLock(e, "dead", time.Now().Add(-time.Hour))
	e.Delete()
	assert.Equal(t, []string{"1 succeeded"}, revisionsOf(other))
}

func TestARenameFindsItsRevisionsAfterASlowList(t *testing.T) {
	e := NewSSA(t)
	old := e.WithApp("old")
	old.Deploy(ConfigMap("a", "v", "1"))
	old.Deploy(ConfigMap("a", "v", "2"))
	var copied, cleared atomic.Bool
	moved := make(chan struct{})
	release := sync.OnceFunc(func() { close(moved) })
	e.Proxy(func(c *Call) {
		switch secrets := strings.Contains(c.URL.Path, "/secrets"); {
		case secrets && c.Write > 0:
			copied.Store(true)
			cleared.Store(c.Method == http.MethodDelete)
		case c.Write > 0 && cleared.Load():
			release()
		case !copied.Load() && c.URL.Query().Get("labelSelector") == "deployer/app=old" && strings.Contains(c.Header.Get("Accept"), "Metadata"):
			<-moved
		}
	}).Deploy(ConfigMap("a", "v", "3"), "--prev-app", old.App, "--history-max", "2")
	require.Equal(t, []string{"2 succeeded", "3 succeeded"}, revisionsOf(e))
}

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The step from faultyBefore to faultyAfter creates, updates, replaces and
// prunes. It brings in a kind, and drops one.
var (
	faultyBefore = ConfigMap("updated", "v", "1") + frozenConfigMap("1") + Object("v1", "ServiceAccount", "pruned")
	faultyAfter  = ConfigMap("updated", "v", "2") + frozenConfigMap("2") + ConfigMap("created", "v", "2") + Service("created")
	faultyOther  = ConfigMap("updated", "v", "3") + Secret("other", "v", "3")
)

func frozenConfigMap(value string) Manifest {
	return ConfigMap("replaced", "v", value).With("immutable: true").Annotate("kapp.k14s.io/update-strategy", "fallback-on-replace")
}

// census returns all in the namespace that is not an app's state, by TYPE/NAME.
func census(e *Env) map[string]unstructured.Unstructured {
	e.t.Helper()
	found := map[string]unstructured.Unstructured{}
	for _, kind := range []string{"configmap", "secret", "service", "serviceaccount", "deployment"} {
		for _, o := range e.List(kind, "!kapp.k14s.io/is-app,!kapp.k14s.io/is-app-change,!deployer/app") {
			found[kind+"/"+o.GetName()] = o
		}
	}
	delete(found, "serviceaccount/default")
	return found
}

// amongBystanders makes objects that are not the app's. The function that it
// returns requires that they are untouched, and that all else is the manifest's.
func amongBystanders(e *Env) (holdsExactly func(Manifest)) {
	e.Create("test", ConfigMap("bystander", "v", "0")+Service("bystander").Label("kapp.k14s.io/app", "1").Annotate("kapp.k14s.io/identity", "other"))
	bystanders := census(e)
	return func(m Manifest) {
		e.t.Helper()
		found := census(e)
		for ref, o := range bystanders {
			require.Equal(e.t, o, found[ref])
			delete(found, ref)
		}
		for _, o := range must(m.Objects()) {
			ref := strings.ToLower(o.GetKind()) + "/" + o.GetName()
			require.Contains(e.t, slices.Collect(maps.Keys(found)), ref)
			if data, has := o.Object["data"]; has {
				require.Equal(e.t, data, found[ref].Object["data"], ref)
			}
			delete(found, ref)
		}
		require.Empty(e.t, slices.Collect(maps.Keys(found)), "left over")
	}
}

// atEachWrite runs a subtest for each write of a command. prepare returns its arguments.
func atEachWrite(t *testing.T, prepare func(*Env) []string, test func(t *testing.T, n int)) {
	t.Helper()
	e := New(t)
	var writes atomic.Int64
	e.Proxy(func(c *Call) {
		// A renewal of the lock on a slow machine is no kill point that others could count on.
		if c.Write > 0 && !isLockRenewal(c, writes.Load()) {
			writes.Add(1)
		}
	}).Run(prepare(e)...)
	t.Logf("%d kill points", writes.Load())
	for n := 1; n <= int(writes.Load()); n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) { test(t, n) })
	}
}

func isLockRenewal(c *Call, earlierWrites int64) bool {
	return earlierWrites > 0 && c.Method == http.MethodPut && strings.Contains(string(c.Payload), `\"holder\"`)
}

// killAt kills a command at a write, and lets its lock lapse at once.
func killAt(e *Env, n int, args []string) {
	e.t.Helper()
	require.True(e.t, e.KillAfterWrite(n, args...))
	if e.Exists("configmap/$APP") && lockHolder(e) != "" {
		setLock(e, "dead", time.Now().Add(-time.Hour))
	}
}

func TestDeployKilledAtEachWrite(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]Manifest{"same input": faultyAfter, "other input": faultyOther} {
		t.Run(name, func(t *testing.T) {
			prepare := func(e *Env) []string {
				e.Deploy(faultyBefore)
				return e.DeployArgs(faultyAfter)
			}
			atEachWrite(t, prepare, func(t *testing.T, n int) {
				e := New(t)
				holdsExactly := amongBystanders(e)
				killAt(e, n, prepare(e))
				left := census(e)

				e.Deploy(next)
				holdsExactly(next)
				for ref, o := range census(e) {
					old, survived := left[ref]
					if value, _, _ := unstructured.NestedString(old.Object, "data", "v"); survived && (ref != "configmap/replaced" || value == "2") {
						require.Equal(t, old.GetUID(), o.GetUID(), "%s was created twice", ref)
					}
				}
				require.Empty(t, lockHolder(e))
				if next == faultyAfter {
					e.Run("rollback", "-a", e.App, "-y")
					holdsExactly(faultyBefore)
				}
			})
		})
	}
}

func TestFirstDeployIntoItsOwnNamespaceKilledAtEachWrite(t *testing.T) {
	prepare := func(e *Env) []string {
		return e.DeployArgs(Namespace("own-$ID")+ConfigMap("a")+Service("a"), "-n", "own-$ID")
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := New(t)
		own := e.with(func(e *Env) { e.NS = e.Expand("own-$ID") })
		killAt(own, n, prepare(e))
		uid := e.UID("namespace/own-$ID")
		e.Deploy(Namespace("own-$ID")+ConfigMap("b"), "-n", "own-$ID")
		require.Equal(t, []string{"configmap/b"}, slices.Collect(maps.Keys(census(own))))
		require.Equal(t, uid, e.UID("namespace/own-$ID"))
	})
}

func TestDeleteKilledAtEachWrite(t *testing.T) {
	prepare := func(e *Env) []string {
		e.Deploy(faultyOther)
		return []string{"delete", "-a", e.App, "-y"}
	}
	atEachWrite(t, prepare, func(t *testing.T, n int) {
		e := New(t)
		killAt(e, n, prepare(e))
		e.Delete()
		require.Empty(t, slices.Concat(e.Names("configmap"), e.Names("secret")))
	})
}

// creations counts how often the server has created each object.
type creations struct {
	sync.Mutex
	count map[string]int
}

// act lets the server act on a request, and notes what that created.
func (cs *creations) act(c *Call) {
	if answer := c.Act(); c.Write > 0 && answer.Code == http.StatusCreated {
		cs.Lock()
		defer cs.Unlock()
		if cs.count == nil {
			cs.count = map[string]int{}
		}
		cs.count[kindAndName(answer.Body.Bytes())]++
	}
}

func (cs *creations) requireEachOnce(t *testing.T) {
	t.Helper()
	require.NotEmpty(t, cs.count)
	for object, count := range cs.count {
		require.Equal(t, 1, count, "creations of %s", object)
	}
}

func kindAndName(body []byte) string {
	var o unstructured.Unstructured
	_ = json.Unmarshal(body, &o.Object)
	return o.GetKind() + "/" + o.GetName()
}

// A fault hits a call, unless it returns false.
var injectedFaults = map[string]func(*Call, *creations) bool{
	"429": func(c *Call, _ *creations) bool {
		c.Answer(http.StatusTooManyRequests, "Retry-After", "1")
		return true
	},
	"500": func(c *Call, _ *creations) bool { c.Answer(http.StatusInternalServerError); return true },
	"503": func(c *Call, _ *creations) bool { c.Answer(http.StatusServiceUnavailable); return true },
	"dropped after the server has acted": func(c *Call, created *creations) bool {
		if !c.IsWatch() {
			created.act(c)
		}
		c.Drop()
		return true
	},
	"expired continuation": func(c *Call, _ *creations) bool {
		if query := c.URL.Query(); query.Has("continue") {
			c.Expire()
			return true
		} else if query.Has("limit") {
			query.Set("limit", "1")
			c.URL.RawQuery = query.Encode()
		}
		return false
	},
	"watch ends with 410": func(c *Call, _ *creations) bool {
		if c.IsWatch() {
			c.Expire()
		}
		return c.IsWatch()
	},
}

// Each request meets the fault, and its repetition passes.
func TestInjectedFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range injectedFaults {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			holdsExactly := amongBystanders(e)
			e.Deploy(faultyBefore)

			var created creations
			var hit sync.Map
			var calls, passed atomic.Int64
			flaky := e.Proxy(func(c *Call) {
				calls.Add(1)
				key := c.Method + c.URL.Path + c.URL.Query().Get("labelSelector") + kindAndName(c.Payload) + fmt.Sprint(c.IsWatch(), c.IsDryRun())
				if _, repeated := hit.LoadAndDelete(key); !repeated {
					if hit.Store(key, true); fault(c, &created) {
						return
					}
					hit.Delete(key)
				}
				if passed.Add(1); c.Write > 0 {
					created.act(c)
				}
			})
			after := faultyAfter + Deployment("web", "web:1")
			flaky.Deploy(after)
			holdsExactly(after)
			require.Equal(t, "1", e.Field("deployment/web", ".status.availableReplicas"))
			created.requireEachOnce(t)
			require.Equal(t, []string{"1 succeeded", "2 succeeded"}, revisionsOf(e))
			require.Empty(t, lockHolder(e))
			e.NoDiff(after)
			require.Greater(t, calls.Load(), passed.Load())
			t.Logf("%d faults injected", calls.Load()-passed.Load())
		})
	}
}

func TestTheLoserOfTheRaceForANamespaceFindsTheWinnersRecord(t *testing.T) {
	e := New(t)
	app, flags := Namespace("own-$ID")+ConfigMap("a"), []string{"-n", "own-$ID"}
	var lost atomic.Bool
	var finish sync.Once
	loser := e.Proxy(func(c *Call) {
		switch {
		case c.Write == 1:
			require.True(t, e.KillAfterWrite(1, e.DeployArgs(app, flags...)...))
			lost.Store(true)
		// The loser has found no record, and looks for revisions. Only now does the winner write its record.
		case lost.Load() && strings.Contains(c.URL.RawQuery, "deployer%2Fapp"):
			finish.Do(func() { e.Deploy(app, flags...) })
		}
	})
	loser.Deploy(app, flags...)
	e.NoDiff(app, flags...)
}

func TestFourDeploysAtOnce(t *testing.T) {
	t.Parallel()
	for _, scene := range []string{"new app", "existing app", "own namespace"} {
		t.Run(scene, func(t *testing.T) {
			e := New(t)
			flags, shared := []string{"--lock-timeout", "2m"}, Service("shared")
			var holdsExactly func(Manifest)
			if scene == "own namespace" {
				shared += Namespace("own-$ID")
				flags = append(flags, "-n", "own-$ID")
			} else if holdsExactly = amongBystanders(e); scene == "existing app" {
				e.Deploy(faultyBefore)
			}
			input := func(i string) Manifest { return ConfigMap("updated", "v", i) + ConfigMap("only-"+i) }

			var created creations
			var mu sync.Mutex
			var writers []int
			var deploys []*Process
			for i := range 4 {
				deploys = append(deploys, e.Proxy(func(c *Call) {
					if c.Write == 0 {
						return
					}
					// Whoever loses the race for the Namespace or the lock has written nothing of the app.
					if object := kindAndName(c.Payload); object != "ConfigMap/"+e.App && !strings.HasPrefix(object, "Namespace/") {
						mu.Lock()
						writers = append(writers, i)
						mu.Unlock()
					}
					created.act(c)
				}).Start(e.DeployArgs(shared+input(fmt.Sprint(i)), flags...)...))
			}
			for _, p := range deploys {
				e.succeeded(p.Wait())
			}
			turns := slices.Compact(writers)
			require.ElementsMatch(t, []int{0, 1, 2, 3}, turns, "the deploys interleaved")
			created.requireEachOnce(t)
			last := input(fmt.Sprint(turns[3]))
			if holdsExactly != nil {
				holdsExactly(shared + last)
			}
			e.NoDiff(shared+last, flags[2:]...)
		})
	}
}

func TestRetriesAreBoundedAndOnlyForTransientErrors(t *testing.T) {
	t.Parallel()
	for code, attempts := range map[int]int{http.StatusServiceUnavailable: 8, http.StatusForbidden: 1, http.StatusUnprocessableEntity: 1} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			e := New(t)
			e.Deploy(ConfigMap("old"))
			var sent atomic.Int64
			result := e.Proxy(func(c *Call) {
				if c.Write > 0 && kindAndName(c.Payload) == "ConfigMap/new" {
					sent.Add(1)
					c.Answer(code)
				}
			}).DeployFails(ConfigMap("new"))
			require.EqualValues(t, attempts, sent.Load())
			require.Contains(t, result.Stderr, "held back: delete configmap/old")
			require.True(t, e.Exists("configmap/old"))
			require.Empty(t, lockHolder(e))
		})
	}
}

func TestFailedListPrunesLater(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a") + Service("a"))
	result := e.Proxy(func(c *Call) {
		if strings.HasSuffix(c.URL.Path, "/services") {
			c.Answer(http.StatusForbidden)
		}
	}).Deploy(ConfigMap("a"))
	require.Contains(t, result.Stderr, "cannot list the app's objects of kind Service")
	require.True(t, e.Exists("service/a"))

	e.Deploy(ConfigMap("a"))
	require.False(t, e.Exists("service/a"))
	require.NotContains(t, e.Field("configmap/$APP", ".data.spec"), "Service")
}

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStatusMissesNoVersionedObject(t *testing.T) {
	e := NewPlain(t)
	for _, value := range []string{"1", "2"} {
		e.Deploy(ConfigMap("a", "v", value).Annotate("kapp.k14s.io/versioned", "").Annotate("kapp.k14s.io/versioned-keep-original", ""))
	}
	e.Run("status", "-a", e.App)
	e.Remove("configmap/a-ver-2")
	e.Remove("configmap/a")
	result := e.Fail("status", "-a", e.App)
	assert.Contains(t, result.Stdout, "a-ver-2")
	assert.Contains(t, result.Stderr, "2 objects not ready, of 3")
}

func TestStatusFailsForALabelThatMatchesNothing(t *testing.T) {
	e := NewPlain(t)
	assert.Contains(t, e.Fail("status", "-a", "label:app=$ID").Stderr, "No object has the label app="+e.ID)
}

func TestMasksHoldWithoutARevision(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*Env) *Env{
		"not kept": func(e *Env) *Env {
			e.Deploy(sweptApp("1"), "--history-max", "0")
			return e
		},
		"damaged": func(e *Env) *Env {
			e.Deploy(sweptApp("1"))
			e.Patch("test", "secret/deployer.$APP.v1", "data: {data: ''}")
			return e
		},
		"forbidden": func(e *Env) *Env {
			e.Deploy(sweptApp("1"))
			return e.Restricted(Rule{Verbs: "*", Resources: "configmaps serviceaccounts"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := prepare(NewPlain(t))
			for _, args := range [][]string{{"inspect", "-a", e.App, "--raw"}, {"delete", "-a", e.App, "-c", "-y"}} {
				output := e.Run(args...).Output()
				assert.Contains(t, output, "name: masked")
				assert.NotContains(t, output, sweptValue)
			}
		})
	}
}

func TestAnEventOrAConditionForgesNoLine(t *testing.T) {
	const forgery = `"x\n::error::forged\u202e\r::error::forged"`
	e := NewPlain(t)
	m := CRD("Widget") + Custom("Widget", "w")
	e.Deploy(m, "--wait=false")
	e.Patch("controller", widgetRef, "status: {conditions: [{type: Stalled, status: 'True', reason: "+forgery+", message: "+forgery+"}]}", "status")
	e.Create("controller", Object("v1", "Event", "e").With(
		"{type: Warning, reason: %s, message: %[1]s, involvedObject: {kind: Widget, name: w, namespace: $NS, uid: %s}}", forgery, e.UID(widgetRef)))
	for _, args := range [][]string{e.DeployArgs(m), {"status", "-a", e.App}, {"inspect", "-a", e.App}, {"inspect", "-a", e.App, "--status"}} {
		output := e.Try(args...).Output()
		assert.Contains(t, output, "::error::forged")
		assert.NotRegexp(t, `(?m)^\s*::error|\r|\x{202e}`, output)
	}
}

func TestARedirectedWriteIsNoSuccess(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a", "v", "1"))
	result := e.Proxy(func(c *Call) {
		if c.Write > 0 && strings.HasSuffix(c.URL.Path, "/configmaps/a") {
			c.Answer(http.StatusFound, "Location", c.URL.Path)
		}
	}).DeployFails(ConfigMap("a", "v", "2"))
	assert.Contains(t, result.Stderr, "turns it into a GET")
}

func TestAnObjectThatLosesItsLabelIsNotTakenForDeleted(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a") + ConfigMap("held").With("metadata: {finalizers: [example.com/hold]}"))
	defer e.Patch("controller", "configmap/held", "metadata: {finalizers: null}")
	p := e.Start(e.DeployArgs(ConfigMap("a"), "--wait-resource-timeout", "5s", "--tty=false")...)
	p.AwaitOutput("example.com/hold")
	e.Patch("controller", "configmap/held", "metadata: {labels: null}")
	assert.Contains(t, p.Wait().Stderr, "Resource timed out")
}

// failing answers each read of a path with a 500, and with a Retry-After that is too long to wait for.
func failing(e *Env, pathSuffix string, args ...string) Result {
	e.t.Helper()
	return e.Proxy(func(c *Call) {
		if c.Method == http.MethodGet && strings.HasSuffix(c.URL.Path, pathSuffix) {
			c.Answer(http.StatusInternalServerError, "Retry-After", "1000")
		}
	}).Fail(args...)
}

func TestAGuardThatCannotSeeRefuses(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a") + Object("v1", "ServiceAccount", "owner"))
	ownClaim(e, "ServiceAccount", "owner")
	e.WithApp("other").Deploy(ownedBy(e, "ServiceAccount", "owner", Service("theirs")))
	for path, says := range map[string]string{
		"/persistentvolumeclaims": "kind PersistentVolumeClaim, which cannot be listed",
		"/configmaps/between":     "ConfigMap between, which cannot be read",
		"/services":               "kind Service, which cannot be listed",
	} {
		assert.Contains(t, failing(e, path, e.DeployArgs(ConfigMap("a"))...).Stderr, says)
	}
	assert.True(t, e.Exists("serviceaccount/owner"))
}

func TestStatusNeedsTheLastRevision(t *testing.T) {
	e := NewPlain(t)
	e.Deploy(ConfigMap("a"))
	assert.Contains(t, failing(e, ".v1", "status", "-a", e.App).Stderr, "cannot tell when the app is ready")
}

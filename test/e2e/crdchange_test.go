package e2e

import (
	"encoding/base64"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deployer/deployer/internal/testcluster"
)

func TestACRDAndItsObjectsChangeTogether(t *testing.T) {
	e := New(t)
	e.Deploy(widgetCRD("a: {type: integer, maximum: 5}") + widgetOf("a: 1"))
	uid := e.UID(widgetRef)

	relaxed := widgetCRD("a: {type: integer}") + widgetOf("a: 9")
	assert.Equal(t, "unverified", e.foretell(relaxed)["Widget/w"].Accuracy)
	e.settles(relaxed)

	wider := widgetCRD("a: {type: integer}, b: {type: string}")
	requests := e.Record(func() { assert.Contains(t, e.DeployFails(wider+widgetOf("a: 9, typo: x")).Stderr, "typo") })
	assert.Empty(t, requests.Writes())
	assert.Regexp(t, `\+ +b: x`, e.foretell(wider + widgetOf("a: 9, b: x"))["Widget/w"].Diff)
	e.settles(wider + widgetOf("a: 9, b: x"))
	assert.JSONEq(t, `{"a": 9, "b": "x"}`, e.Field(widgetRef, ".spec"))

	e.settles(widgetCRD("b: {type: string}") + widgetOf("b: z"))
	assert.JSONEq(t, `{"b": "z"}`, e.Field(widgetRef, ".spec"))

	renamed := widgetCRD("c: {type: string}") + widgetOf("c: z")
	assert.Regexp(t, `(?s)- +b: z.*\+ +c: z`, e.foretell(renamed)["Widget/w"].Diff)
	e.settles(renamed)
	assert.JSONEq(t, `{"c": "z"}`, e.Field(widgetRef, ".spec"))

	e.Patch("other", widgetRef, "metadata: {labels: {theirs: x}}")
	e.settles(widgetCRD("c: {type: array, items: {type: string}}") + widgetOf("c: [z]"))
	assert.JSONEq(t, `{"c": ["z"]}`, e.Field(widgetRef, ".spec"))
	if SSA {
		assert.Equal(t, []string{"deployer"}, e.Managers(widgetRef, ".spec.c"))
		assert.Equal(t, []string{"other"}, e.Managers(widgetRef, ".metadata.labels.theirs"))
	}
	assert.Equal(t, uid, e.UID(widgetRef))
}

func TestARequiredFieldOfACRDChangesItsType(t *testing.T) {
	e := New(t)
	crd := func(kind string) Manifest {
		return widgetCRD("inner: {type: object, required: [size], properties: {size: {type: " + kind + "}}}")
	}
	e.Deploy(crd("integer") + widgetOf("inner: {size: 1}"))
	uid := e.UID(widgetRef)
	e.settles(crd("string") + widgetOf("inner: {size: large}"))
	assert.Equal(t, "large", e.Field(widgetRef, ".spec.inner.size"))
	if SSA {
		assert.Equal(t, []string{"deployer"}, e.Managers(widgetRef, ".spec.inner.size"))
	}
	assert.Equal(t, uid, e.UID(widgetRef))
}

func TestAServerThatLagsBehindACRDCostsNoObject(t *testing.T) {
	e := NewClientSide(t)
	e.Deploy(widgetCRD("a: {type: integer, maximum: 5}") + widgetOf("a: 1"))
	uid := e.UID(widgetRef)
	var changed, lagged atomic.Bool
	e.Proxy(func(c *Call) {
		switch name := kindAndName(c.Payload); {
		case c.Write > 0 && strings.HasPrefix(name, "CustomResourceDefinition/"):
			changed.Store(true)
		case changed.Load() && name == "Widget/w" && c.Method == http.MethodPut && !lagged.Swap(true):
			c.Answer(http.StatusUnprocessableEntity)
		}
	}).Deploy(widgetCRD("a: {type: integer}")+widgetOf("a: 9"), "--replace-immutable")
	assert.True(t, lagged.Load())
	assert.Equal(t, uid, e.UID(widgetRef))
}

func TestACustomResourceMovesToANewVersion(t *testing.T) {
	t.Parallel()
	const spec = "a: {type: string}, b: {type: string}, theirs: {type: string}"
	crd := func(versions ...string) Manifest {
		return CRD("Widget").With("spec: {versions: [%s]}", strings.Join(versions, ","))
	}
	beta := widgetOf("a: x, b: x").With("apiVersion: $GROUP/v1beta1")
	both, only := crd(widgetVersion("v1beta1", false, spec), widgetVersion("v1", true, spec)), crd(widgetVersion("v1", true, spec))

	t.Run("added", func(t *testing.T) {
		e := New(t)
		e.Deploy(crd(widgetVersion("v1beta1", true, spec)) + beta)
		uid := e.UID(widgetRef)
		e.settles(both + widgetOf("a: z"))
		assert.Equal(t, uid, e.UID(widgetRef))
		assert.JSONEq(t, `{"a": "z"}`, e.Field(widgetRef, ".spec"))
		assert.Contains(t, e.DeployFails(only+widgetOf("a: z")).Stderr, "storedVersions")
		e.Deploy(both)
		assert.False(t, e.Exists(widgetRef))
	})
	t.Run("no longer served", func(t *testing.T) {
		e := New(t)
		e.Deploy(crd(widgetVersion("v1beta1", true, spec)) + beta)
		uid := e.UID(widgetRef)
		unserved := crd(strings.Replace(widgetVersion("v1beta1", false, spec), "served: true", "served: false", 1), widgetVersion("v1", true, spec))
		assert.Contains(t, e.DeployFails(unserved+beta).Stderr, "does not serve version v1beta1")
		assert.Contains(t, e.AsKapp().Deploy(unserved+beta, "--diff-run").Stdout, "does not serve version v1beta1")
		e.settles(unserved + widgetOf("a: z"))
		assert.Equal(t, uid, e.UID(widgetRef))
		assert.JSONEq(t, `{"a": "z"}`, e.Field(widgetRef, ".spec"))
	})
	for name, retire := range map[string]func(*Env){
		"retired in the same deploy": func(*Env) {},
		"retired earlier": func(e *Env) {
			e.Patch("deployer", "crd/widgets.$GROUP", "spec: {versions: ["+widgetVersion("v1", true, spec)+"]}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(both + beta)
			e.Kubectl("patch", "widgets.v1beta1.$GROUP", "w", "--subresource=status", "--type=merge", "-p", `{"status": {"phase": "Up"}}`)
			e.Kubectl("patch", "widgets.v1beta1.$GROUP", "w", "--type=merge", "-p", `{"metadata": {"finalizers": []}, "spec": {"theirs": "x"}}`)
			retire(e)
			e.settles(only + widgetOf("a: z"))
			assert.Equal(t, "z Up", e.Field(widgetRef, ".spec['a','b']")+" "+e.Field(widgetRef, ".status.phase"))
			assert.Equal(t, []string{"kubectl-patch"}, e.Managers(widgetRef, ".status.phase"))
			assert.Equal(t, SSA, e.Field(widgetRef, ".spec.theirs") == "x")
		})
	}
}

func TestAnEntryOfARemovedBuiltInVersionStillPrunes(t *testing.T) {
	e := NewSSA(t)
	policy := Object("policy/v1", "PodDisruptionBudget", "p").With("spec: {minAvailable: 1}")
	e.Deploy(policy.Label("drop", "x"))
	e.Kubectl("patch", "pdb", "p", "--type=json", "-p", `[{"op": "replace", "path": "/metadata/managedFields/0/apiVersion", "value": "policy/v1alpha9"}]`)
	e.settles(policy)
	assert.NotContains(t, e.Get("poddisruptionbudget/p").GetLabels(), "drop")
}

func TestAMapOfACustomResourceIsEmptiedAndDropped(t *testing.T) {
	t.Parallel()
	for name, crd := range map[string]Manifest{
		"typed":     widgetCRD("a: {type: string}, retry: {type: object, properties: {limit: {type: integer}}}"),
		"free-form": CRD("Widget"),
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(crd + widgetOf("retry: {limit: 3}"))
			uid := e.UID(widgetRef)
			for _, spec := range []string{`"retry": {}`, `"retry": {"limit": 3}`, `"a": "x"`, `"retry": {"limit": 3}`, ``} {
				e.settles(crd + widgetOf(spec))
				assert.JSONEq(t, "{"+spec+"}", e.Field(widgetRef, ".spec"))
			}
			assert.Equal(t, uid, e.UID(widgetRef))
		})
	}
}

func someCABundle() string {
	server, certificate := testcluster.ServeTLS(http.NotFound)
	server.Close()
	return base64.StdEncoding.EncodeToString(certificate)
}

func TestAnInjectedBundleStaysAndGoesWithItsBlock(t *testing.T) {
	e := New(t)
	const crd = "crd/widgets.$GROUP"
	converting := CRD("Widget").With(`spec: {conversion: {strategy: Webhook,
		webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: idle, namespace: $NS}}}}}`)
	app := converting + idleWebhook("caBundle: ''")
	e.Deploy(app)
	uid, bundle := e.UID(crd), someCABundle()
	e.Patch("injector", crd, "spec: {conversion: {webhook: {clientConfig: {caBundle: "+bundle+"}}}}")
	e.Kubectl("patch", idleWebhookRef, "--type=json", "-p", `[{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "`+bundle+`"}]`)
	e.NoDiff(app)
	e.NoDiff(converting.With("spec: {conversion: {webhook: {clientConfig: {caBundle: Cg==}}}}") + idleWebhook("caBundle: Cg=="))

	var force []string
	if SSA {
		assert.Contains(t, e.DeployFails(CRD("Widget")).Stderr, "managed by injector")
		force = []string{"--ssa-force"}
	}
	e.settles(CRD("Widget"), force...)
	assert.JSONEq(t, `{"strategy": "None"}`, e.Field(crd, ".spec.conversion"))
	assert.Equal(t, uid, e.UID(crd))
}

func TestAnAtomicValueBecomesGranular(t *testing.T) {
	t.Parallel()
	const items = "items: {type: object, required: [name], properties: {name: {type: string}, v: {type: string}}}"
	atomic := widgetCRD("list: {type: array, " + items + "}, map: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}")
	granular := widgetCRD("list: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], " + items + "}, map: {type: object, additionalProperties: {type: string}}")
	before := widgetOf("list: [{name: a, v: x}, {name: b}], map: {a: x, b: x}")
	const edited = `{"list": [{"name": "a"}, {"name": "c"}], "map": {"a": "x", "c": "x"}}`
	for name, c := range map[string]struct {
		between Manifest
		spec    string
	}{"in one deploy": {atomic, edited}, "in two": {granular, edited}, "and is emptied": {granular, `{"list": [], "map": {}}`}} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(atomic + before)
			e.Deploy(c.between + before)
			e.Eventually("the server to follow the CRD", func() bool {
				probe := e.File("probe.yml", before.With("metadata: {name: probe}"))
				owned := e.Kubectl("apply", "--server-side", "--dry-run=server", "-f", probe, "-o", "yaml", "--show-managed-fields").Stdout
				return strings.Contains(owned, `k:{"name":"a"}`) == (c.between == granular)
			})
			e.settles(granular + Custom("Widget", "w").With("spec: %s", c.spec))
			assert.JSONEq(t, c.spec, e.Field(widgetRef, ".spec"))
		})
	}
}

func TestAReplacedCRDGetsItsObjectsBack(t *testing.T) {
	e := New(t)
	crd := func(spec string) Manifest { return widgetCRD(spec).Annotate(replaceOnRefusal, "always-replace") }
	e.Deploy(crd("a: {type: string}") + widgetOf("a: x"))
	uid := e.UID(widgetRef)
	e.settles(crd("a: {type: string}, b: {type: string}")+widgetOf("a: x"), "--dangerous-allow-data-loss")
	assert.NotEqual(t, uid, e.UID(widgetRef))
}

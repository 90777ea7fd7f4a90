package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAnOperatorOutlivesWhatItMustFinalize(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]func(*Env) []string{
		"delete": func(e *Env) []string { return []string{"delete", "-a", e.App, "-y"} },
		"prune":  func(e *Env) []string { return e.DeployArgs(ConfigMap("rest")) },
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.WithApp("crd").Deploy(CRD("Widget"))
			e.Deploy(Deployment("operator", "a:1") + Custom("Widget", "a").With("metadata: {finalizers: [example.com/cleanup]}"))
			deleting := e.Start(append(args(e), "--tty=false")...)
			e.Eventually("the delete", func() bool { return e.Get("widget.$GROUP/a").GetDeletionTimestamp() != nil })
			deleting.AwaitOutput("example.com/cleanup")
			assert.True(t, e.Exists("deployment/operator"))
			e.Patch("operator", "widget.$GROUP/a", `{"metadata": {"finalizers": null}}`)
			assert.Zero(t, deleting.Wait().Code)
			assert.False(t, e.Exists("deployment/operator"))
		})
	}
}

const nodePort = ".spec.ports[0].nodePort"

func withNodePort(name, port string) Manifest {
	return Service(name).With("spec: {type: NodePort, ports: [{name: http, port: 80, nodePort: %s}]}", port)
}

func TestANodePortMovesBetweenServices(t *testing.T) {
	t.Parallel()
	for name, rest := range map[string]Manifest{"from a pruned one": "", "from one that stays": Service("old")} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(withNodePort("old", "null"))
			port := e.Field("service/old", nodePort)
			result := e.Deploy(withNodePort("new", port) + rest)
			assert.Equal(t, port, e.Field("service/new", nodePort))
			assert.Equal(t, rest == "", strings.Contains(result.Stdout, "it is deleted first"))
		})
	}
}

func TestTokenSecretsComeAfterTheirAccounts(t *testing.T) {
	e := New(t)
	var app Manifest
	for i := range 40 {
		name := fmt.Sprint("account-", i)
		app += Secret(name).With("type: kubernetes.io/service-account-token").Annotate("kubernetes.io/service-account.name", name) + Object("v1", "ServiceAccount", name)
	}
	e.Deploy(app)
	for i := range 40 {
		e.Eventually("a token", func() bool { return hasField(e.Get(fmt.Sprint("secret/account-", i)), "data", "token") })
	}
}

func hasField(o *unstructured.Unstructured, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return found
}

func TestWhatKubernetesPutsIntoANewNamespaceIsOurs(t *testing.T) {
	t.Parallel()
	app := Namespace("own-$ID") + Object("v1", "ServiceAccount", "default").In("own-$ID").With("automountServiceAccountToken: false")
	t.Run("in the same deploy", func(t *testing.T) {
		e := New(t)
		e.Proxy(func(c *Call) {
			if c.Write > 0 && strings.Contains(c.URL.Path, "/serviceaccounts") {
				e.Eventually("the controller's account", func() bool { return e.Exists("own-$ID/serviceaccount/default") })
			}
		}).Deploy(app)
		assert.Equal(t, "false", e.Field("own-$ID/serviceaccount/default", ".automountServiceAccountToken"))
	})
	t.Run("after a failure", func(t *testing.T) {
		e := New(t)
		e.Proxy(func(c *Call) {
			if c.Write > 0 && strings.Contains(c.URL.Path, "/serviceaccounts") {
				c.Answer(403)
			}
		}).DeployFails(app)
		e.Eventually("the controller's account", func() bool { return e.Exists("own-$ID/serviceaccount/default") })
		e.Deploy(app)
		assert.Equal(t, "false", e.Field("own-$ID/serviceaccount/default", ".automountServiceAccountToken"))
	})
}

func TestASyncWaveWaitsForTheOneBefore(t *testing.T) {
	e := New(t)
	const wave = "argocd.argoproj.io/sync-wave"
	app := Deployment("first", "a:1").Annotate(wave, "-1").Pods(Unready) + ConfigMap("second") + ConfigMap("third").Annotate(wave, "5")
	deploying := e.Start(e.DeployArgs(app)...)
	e.Eventually("the first pod", func() bool { return len(e.Names("pod")) == 1 })
	assert.False(t, e.Exists("configmap/second") || e.Exists("configmap/third"))
	e.SetPods("app=first", Ready)
	assert.Zero(t, deploying.Wait().Code)
	assert.True(t, e.Exists("configmap/third"))
}

func TestAReplacedServiceKeepsItsEndpoints(t *testing.T) {
	t.Parallel()
	service := func(address string) Manifest {
		return Object("v1", "Service", "db").With("spec: {clusterIP: %q, ports: [{port: 80}]}", address)
	}
	endpoints := Object("v1", "Endpoints", "db").With("subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]")
	t.Run("its own", func(t *testing.T) {
		e := New(t)
		e.Deploy(service("") + endpoints)
		e.Deploy(service("None")+endpoints, "--replace-immutable")
		e.NoDiff(service("None") + endpoints)
	})
	t.Run("somebody else's", func(t *testing.T) {
		e := New(t)
		e.Deploy(service(""))
		e.Create("test", endpoints)
		assert.Contains(t, e.DeployFails(service("None"), "--replace-immutable").Stderr, "would take along endpoints/db")
	})
}

func TestAUserMayReplaceTheirOwnRoleBinding(t *testing.T) {
	e := New(t)
	const api = "rbac.authorization.k8s.io/v1"
	user := e.Restricted(Rule{Verbs: "*", Resources: "configmaps secrets"})
	app := func(role string) Manifest {
		return Object(api, "RoleBinding", "own").With("{roleRef: {kind: Role, name: %s}, subjects: [{kind: Group, name: 'system:authenticated'}]}", role)
	}
	for _, role := range []string{"a", "b"} {
		e.Create("test", Object(api, "Role", role).With("rules: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]"))
	}
	e.Deploy(app("a"))
	user.Deploy(app("b"), "--replace-immutable")
	assert.Equal(t, "b", e.Field("rolebinding/own", ".roleRef.name"))
	assert.False(t, e.Exists("rolebinding/own-while-replaced"))
}

func TestACopiedRecordDoesNotPruneTheOriginalsObjects(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a"))
	e.Create("test", Namespace("copy-$ID"))
	record := e.Get("configmap/$APP")
	copied := ConfigMap("$APP", "spec", e.Field("configmap/$APP", ".data.spec")).In("copy-$ID")
	for key, value := range record.GetLabels() {
		copied = copied.Label(key, value)
	}
	e.Create("test", copied)
	assert.Contains(t, e.Deploy(ConfigMap("b"), "-n", "copy-$ID").Stderr, "has the same label")
	e.Deploy(ConfigMap("a", "key", "value"))
	assert.True(t, e.Exists("copy-$ID/configmap/b"))
	e.Delete("-n", "copy-$ID")
	assert.True(t, e.Exists("configmap/a"))
	assert.False(t, e.Exists("copy-$ID/configmap/b"))
}

func TestAFixedAddressMovesToARenamedService(t *testing.T) {
	e := New(t)
	e.Deploy(Service("old"))
	address := e.Field("service/old", ".spec.clusterIP")
	assert.Contains(t, e.Deploy(Service("new").With("spec: {clusterIP: %s}", address)).Stdout, "it is deleted first")
	assert.Equal(t, address, e.Field("service/new", ".spec.clusterIP"))
}

func TestTwoServicesCannotSwapNodePortsInOneDeploy(t *testing.T) {
	e := New(t)
	e.Deploy(withNodePort("a", "null") + withNodePort("b", "null"))
	a, b := e.Field("service/a", nodePort), e.Field("service/b", nodePort)
	assert.Contains(t, e.DeployFails(withNodePort("a", b)+withNodePort("b", a)+ConfigMap("first")).Stderr, "already allocated")
	assert.False(t, e.Exists("configmap/first"))
}

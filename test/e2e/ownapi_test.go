package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// These tests are about apps that serve the API server itself.

// ownServer plays the pods of the Deployment "server". It answers only while that Deployment exists with the image server:good.
type ownServer struct {
	// service is the Deployment's Service, and clientConfig tells the API server to call it.
	service      Manifest
	clientConfig string
}

func newOwnServer(e *Env, handler http.Handler) ownServer {
	certificate, key, err := cert.GenerateSelfSignedCertKey(e.Expand("server.$NS.svc"), nil, nil)
	require.NoError(e.t, err)
	deployments, _ := e.locate("deployment/server")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		deployment, err := deployments.Get(r.Context(), "server", metav1.GetOptions{})
		if err != nil || !strings.Contains(fmt.Sprint(deployment.Object["spec"]), "server:good") {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	e.t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	return ownServer{
		Service("server").With("spec: {type: ExternalName, externalName: localhost}"),
		"{caBundle: " + base64.StdEncoding.EncodeToString(certificate) + ", service: {namespace: $NS, name: server, port: " + port + "}}",
	}
}

func (s ownServer) running(image string) Manifest { return s.service + Deployment("server", image) }

// webhook checks the objects of some resources that have the label checked.
func (s ownServer) webhook(resources string) Manifest {
	return Object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "own-$ID").With(`
webhooks:
  - name: own.$GROUP
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: %s
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    objectSelector: {matchLabels: {checked: "yes"}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [%s], operations: [CREATE, UPDATE, DELETE]}]`, s.clientConfig, resources)
}

func checkedConfig(value string) Manifest {
	return ConfigMap("config", "key", value).Label("checked", "yes")
}

// awaitRefusal waits until the API server enforces a webhook or policy, which it learns of through a watch.
func awaitRefusal(e *Env) {
	probe := e.File("probe.yaml", ConfigMap("probe").Label("checked", "yes"))
	e.Eventually("a refusal", func() bool {
		return e.Try("diff", "-a", "probe", "-f", probe, "--ssa").Code != 0
	})
}

func TestAnAppRepairsItsOwnWebhook(t *testing.T) {
	var checked atomic.Int32
	admit := serveAdmission(func(a *Admission) error {
		if a.Object != nil && a.Object.GetName() == "config" && !a.DryRun {
			checked.Add(1)
		}
		return nil
	})
	e := New(t)
	server := newOwnServer(e, admit)
	webhook := server.webhook("configmaps")
	e.Deploy(server.running("server:good") + webhook + checkedConfig("1"))
	e.Deploy(server.running("server:bad") + webhook + checkedConfig("1"))
	awaitRefusal(e)

	checked.Store(0)
	e.Deploy(server.running("server:good") + webhook + checkedConfig("2"))
	assert.Equal(t, "2", e.Field("configmap/config", ".data.key"))
	assert.NotZero(t, checked.Load(), "the webhook was not bypassed")

	e.SetImage("test", "deployment/server", "server", "server:bad")
	e.Delete()
	assert.False(t, e.Exists("configmap/config"))
}

func TestAWebhookThatChecksItsOwnServerDoesNotBlockItsRepair(t *testing.T) {
	e := New(t)
	server := newOwnServer(e, serveAdmission(func(*Admission) error { return nil }))
	app := func(image string) Manifest {
		return server.service + Deployment("server", image).Label("checked", "yes") + server.webhook("configmaps, deployments")
	}
	e.Deploy(app("server:bad"))
	awaitRefusal(e)
	assert.Contains(t, e.Deploy(app("server:good")).Stdout, "blocks the repair of its own server")
	assert.Equal(t, "Fail", e.Field("mutatingwebhookconfiguration/own-$ID", ".webhooks[0].failurePolicy"))
	e.NoDiff(app("server:good"))
}

func TestAPrunedWebhookGoesBeforeWhatItBlocks(t *testing.T) {
	t.Parallel()
	for name, image := range map[string]string{"down": "server:bad", "denying": "server:good"} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			server := newOwnServer(e, serveAdmission(func(*Admission) error { return errors.New("frozen") }))
			e.Deploy(checkedConfig("1"))
			e.Deploy(server.running(image) + server.webhook("configmaps") + checkedConfig("1"))
			awaitRefusal(e)
			assert.Contains(t, e.Deploy(checkedConfig("2")).Stdout, "it is deleted first")
			assert.Equal(t, "2", e.Field("configmap/config", ".data.key"))
		})
	}
}

// convert answers a ConversionReview for versions that differ in their name only.
func convert(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request struct {
			UID, DesiredAPIVersion string
			Objects                []map[string]any
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&review)
	for _, o := range review.Request.Objects {
		o["apiVersion"] = review.Request.DesiredAPIVersion
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": map[string]any{
		"uid": review.Request.UID, "result": map[string]any{"status": "Success"}, "convertedObjects": review.Request.Objects,
	}})
}

func TestAnAppRepairsItsOwnConversionWebhook(t *testing.T) {
	e := New(t)
	server := newOwnServer(e, http.HandlerFunc(convert))
	const schema = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	crd := CRD("Widget").With(`
spec:
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}
  versions: [{name: v1, served: true, storage: false, %s}, {name: v2, served: true, storage: true, %[2]s}]`, server.clientConfig, schema)
	app := func(size int) Manifest {
		return server.running("server:good") + crd + Custom("Widget", "a").With("spec: {size: %d}", size)
	}
	e.Deploy(app(1))
	e.SetImage("deployer", "deployment/server", "server", "server:bad")
	e.Deploy(app(2))
	assert.Equal(t, "2", e.Field("widget.$GROUP/a", ".spec.size"))
	e.Delete()
	assert.False(t, e.Exists("crd/widgets.$GROUP"))
}

func TestAPrunedPolicyGoesBeforeWhatItDenies(t *testing.T) {
	e := New(t)
	e.NeedKubernetes("1.30")
	const api = "admissionregistration.k8s.io/v1"
	policy := Object(api, "ValidatingAdmissionPolicy", "frozen-$ID").With(`
spec:
  validations: [{expression: "false"}]
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    objectSelector: {matchLabels: {checked: "yes"}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}]`) +
		Object(api, "ValidatingAdmissionPolicyBinding", "frozen-$ID").With("spec: {policyName: frozen-$ID, validationActions: [Deny]}")
	e.Deploy(checkedConfig("1"))
	e.Deploy(policy + checkedConfig("1"))
	awaitRefusal(e)
	assert.Contains(t, e.Deploy(checkedConfig("2")).Stdout, "it is deleted first")
	assert.Equal(t, "2", e.Field("configmap/config", ".data.key"))
}

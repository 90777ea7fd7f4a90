package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/deployer/deployer/internal/testcluster"
)

// Admission is a write that the API server puts before a webhook.
type Admission struct {
	UID string `json:"uid"`
	// Operation is CREATE, UPDATE or DELETE.
	Operation string `json:"operation"`
	DryRun    bool   `json:"dryRun"`
	// Object is nil for a delete. The webhook may change it.
	Object *unstructured.Unstructured `json:"object"`
	// Old is nil for a create.
	Old *unstructured.Unstructured `json:"oldObject"`
}

// Webhook serves a mutating admission webhook for a resource such as
// "deployments" in the test's namespace, and waits until it is in force. An
// error from admit rejects the write. The test is skipped on a remote cluster,
// which could not call back.
func (e *Env) Webhook(resource string, admit func(*Admission) error) {
	e.t.Helper()
	if host := must(url.Parse(e.admin.Config.Host)).Hostname(); host != "127.0.0.1" {
		e.t.Skip("needs an API server on this machine")
	}
	// Dry runs of a LimitRange with this name show when the API server starts to call.
	name := "webhook-" + e.ID + "-" + strings.ToLower(rand.Text()[:5])
	var called atomic.Bool
	server, certificate := testcluster.ServeTLS(serveAdmission(func(a *Admission) error {
		if a.Object != nil && a.Object.GetKind() == "LimitRange" && strings.HasPrefix(a.Object.GetName(), "webhook-") {
			called.Store(true)
			return nil
		}
		return admit(a)
	}))
	e.t.Cleanup(server.Close)

	e.Create("test", Object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name).With(`
webhooks:
  - name: webhook.$GROUP
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30
    clientConfig: {url: %q, caBundle: %s}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    rules:
      - {apiGroups: ["*"], apiVersions: ["*"], scope: Namespaced, resources: [%q], operations: [CREATE, UPDATE, DELETE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [limitranges], operations: [CREATE]}`,
		server.URL, base64.StdEncoding.EncodeToString(certificate), resource))

	probe := must(Object("v1", "LimitRange", name).Objects())[0]
	limitRanges, _ := e.locate("limitrange/")
	e.Eventually("the webhook to be called", func() bool {
		_, err := limitRanges.Create(e.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		require.NoError(e.t, err)
		return called.Load()
	})
}

func serveAdmission(admit func(*Admission) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review struct {
			Request Admission `json:"request"`
		}
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		admission := &review.Request
		response := map[string]any{"uid": admission.UID, "allowed": true}
		if err := admit(admission); err != nil {
			response["allowed"], response["status"] = false, map[string]any{"message": err.Error()}
		} else if admission.Object != nil {
			replace := []map[string]any{{"op": "replace", "path": "", "value": admission.Object}}
			response["patchType"], response["patch"] = "JSONPatch", must(json.Marshal(replace))
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
	}
}

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/deployer/deployer/internal/testcluster"
)

// Rule allows verbs on resources of any API group. Both are separated by
// spaces, and may be "*".
type Rule struct {
	Verbs, Resources string
	// ClusterWide lifts the rule out of the test's namespace.
	ClusterWide bool
}

// Restricted runs commands as a new user who may do only what the rules allow:
//
//	reader := e.Restricted(Rule{Verbs: "get list watch", Resources: "*"})
//
// To add a proxy, call Proxy on the result.
func (e *Env) Restricted(rules ...Rule) *Env {
	e.t.Helper()
	user := "user-" + e.ID + "-" + strings.ToLower(rand.Text()[:5])
	for i, rule := range rules {
		e.grant(user, fmt.Sprintf("%s-%d", user, i), rule)
	}
	return e.as(testcluster.User{Name: user, Namespace: e.NS})
}

func (e *Env) grant(user, name string, rule Rule) {
	e.t.Helper()
	const api = "rbac.authorization.k8s.io/v1"
	role, namespace := "Role", e.NS
	if rule.ClusterWide {
		role, namespace = "ClusterRole", ""
	}
	verbs, resources := strings.Fields(rule.Verbs), strings.Fields(rule.Resources)
	e.Create("test", Object(api, role, name).
		With("rules: [{apiGroups: ['*'], verbs: %s, resources: %s}]", must(json.Marshal(verbs)), must(json.Marshal(resources))))
	e.Create("test", Object(api, role+"Binding", name).
		With("{roleRef: {kind: %s, name: %s}, subjects: [{kind: User, name: %s}]}", role, name, user))

	// The authorizer learns of a binding through a watch, a moment later.
	review := must(Object("authorization.k8s.io/v1", "SubjectAccessReview", "").
		With("spec: {user: %s, resourceAttributes: {namespace: %q, verb: %q, resource: %q}}", user, namespace, verbs[0], resources[0]).
		Objects())[0]
	reviews := e.Client().Resource(schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "subjectaccessreviews"})
	e.Eventually("the rule to take effect", func() bool {
		answer, err := reviews.Create(e.t.Context(), review, metav1.CreateOptions{})
		require.NoError(e.t, err)
		allowed, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed")
		return allowed
	})
}

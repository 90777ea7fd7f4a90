package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/config/changerule"
)

// brief writes a rule as +>group (upsert after) or -<group (delete before), with ? if it is optional.
func brief(rule changerule.Rule) string {
	return map[changerule.Op]string{changerule.Upsert: "+", changerule.Delete: "-"}[rule.Op] +
		map[bool]string{true: "<", false: ">"}[rule.Before] + rule.Group + map[bool]string{true: "?"}[rule.Optional]
}

func TestBuiltinOrdering(t *testing.T) {
	const (
		inNS   = "metadata: {namespace: ns}"
		basics = "->crds? +>namespaces-ns"
		late   = "+>pod-related? +>rbac? +>storage-class? +>storage?"
		carvel = "+<kapp-controller-app? +<kapp-controller-packageinstall? ->kapp-controller-app? ->kapp-controller-packageinstall?"
	)
	for _, c := range []struct{ kind, fields, groups, rules string }{
		{"apiextensions.k8s.io/v1 CustomResourceDefinition", "spec: {group: a.io, names: {kind: B}}", "crds crds-a.io-B", ""},
		{"a.io/v1 B", "", "", "+>crds-a.io-B -<crds?"},
		{"v1 Namespace", "", "namespaces namespaces-x", "->crds?"},
		{"storage.k8s.io/v1 StorageClass", "", "storage-class", "->crds?"},
		{"v1 PersistentVolumeClaim", inNS, "storage", basics + " +>storage-class?"},
		{"v1 ServiceAccount", inNS, "pod-related serviceaccount", basics + " -<namespaces-ns? " + carvel},
		{"rbac.authorization.k8s.io/v1 ClusterRole", "", "rbac rbac-roles", "->crds? " + carvel},
		{"rbac.authorization.k8s.io/v1 RoleBinding", inNS, "rbac rbac-role-bindings", basics + " +>rbac-roles? " + carvel},
		{"policy/v1 PodDisruptionBudget", inNS, "pod-related", basics},
		{"apps/v1 Deployment", inNS, "", basics + " " + late},
		{"apps/v1 Deployment", "metadata: {namespace: ns, annotations: {kapp.k14s.io/disable-default-change-group-and-rules: ''}}", "", late},
		{"kappctrl.k14s.io/v1alpha1 App", inNS, "kapp-controller-app", "+>crds-kappctrl.k14s.io-App -<crds? +>namespaces-ns " + late},
	} {
		groups, rules, err := Default().Ordering(object(t, c.kind, c.fields))
		require.NoError(t, err)
		var written []string
		for _, rule := range rules {
			assert.Equal(t, rule.Op, rule.TargetOp)
			written = append(written, brief(rule))
		}
		assert.Equal(t, c.groups, strings.ReplaceAll(strings.Join(groups, " "), groupPrefix, ""), c.kind)
		assert.Equal(t, c.rules, strings.ReplaceAll(strings.Join(written, " "), groupPrefix, ""), c.kind)
	}
}

func TestOwnOrdering(t *testing.T) {
	cfg := with(t, `changeGroupBindings: [{name: "a.io/{kind}-{name}", `+matchAll+`}]
changeRuleBindings: [{rules: [delete before upserting later], ignoreIfCyclical: true, `+matchAll+`}]`)
	long := strings.Repeat("g", 300)
	groups, rules, err := cfg.Ordering(object(t, "v1 Node", `metadata: {annotations: {kapp.k14s.io/change-group: `+long+`,
		kapp.k14s.io/change-group.again: a.io/Node-x, kapp.k14s.io/change-rule.1: "upsert after deleting old-{name}"}}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a.io/Node-x", long}, groups)
	require.Len(t, rules, 3)
	assert.Equal(t, changerule.Rule{Op: changerule.Upsert, TargetOp: changerule.Delete, Group: "old-x"}, rules[0])
	assert.Equal(t, "-<later?", brief(rules[2]))
	assert.Greater(t, rules[2].Weight, rules[1].Weight, "later bindings are tried first")
}

func TestOrderingErrors(t *testing.T) {
	for annotation, want := range map[string]string{
		"change-group: ''":                               "not a qualified name",
		"change-group: a/b/c":                            "not a qualified name",
		"change-group: 'a-{name'":                        "not a qualified name",
		"change-group: 'a-{what}'":                       "unknown placeholder",
		"change-group: 'a-{namespace}'":                  "no value for {namespace}",
		"change-rule: upsert  after upserting a":         "single spaces",
		"change-rule: upsert after upserting {crd-kind}": "no value for {crd-kind}",
	} {
		o := parse(t, fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata:\n  name: x\n  annotations:\n    kapp.k14s.io/%s\n", annotation))[0]
		_, _, err := Default().Ordering(o)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "app.yml:6: node/x")
	}
}

func FuzzGroup(f *testing.F) {
	f.Add("a.io/{kind}-{name}", "x")
	f.Add("{{name}}{", "{name}")
	f.Fuzz(func(t *testing.T, text, name string) {
		values := anyObject
		values.Name = name
		if group, err := values.group(text); err == nil {
			require.NotEmpty(t, group)
			require.False(t, strings.ContainsAny(group, "{} \n"), group)
		}
	})
}

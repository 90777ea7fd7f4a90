package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatchers(t *testing.T) {
	const yes, no = "{allMatcher: {}}", "{customResourceMatcher: {}}"
	o := object(t, "apps/v1 Deployment", "metadata: {namespace: ns, annotations: {a: '', b: x}}, spec: {nil: null, list: [], map: {}, zero: 0, items: [{}, {k: v}]}")
	for list, want := range map[string]bool{
		"":              false,
		yes:             true,
		no:              false,
		no + ", " + yes: true,
		"{anyMatcher: {matchers: [" + no + ", " + yes + "]}}":                    true,
		"{andMatcher: {matchers: [" + yes + ", " + no + "]}}":                    false,
		"{andMatcher: {matchers: [" + yes + ", " + yes + "]}}":                   true,
		"{notMatcher: {matcher: " + no + "}}":                                    true,
		"{apiGroupKindMatcher: {apiGroup: apps, kind: Deployment}}":              true,
		"{apiGroupKindMatcher: {kind: Deployment}}":                              false,
		"{apiVersionKindMatcher: {apiVersion: apps/v1, kind: Deployment}}":       true,
		"{apiVersionKindMatcher: {apiVersion: apps/v2, kind: Deployment}}":       false,
		"{kindNamespaceNameMatcher: {kind: Deployment, namespace: ns, name: x}}": true,
		"{kindNamespaceNameMatcher: {kind: Deployment, name: x}}":                false,
		"{hasAnnotationMatcher: {keys: [a, b]}}":                                 true,
		"{hasAnnotationMatcher: {keys: [a, c]}}":                                 false,
		"{hasNamespaceMatcher: {}}":                                              true,
		"{hasNamespaceMatcher: {names: [other, ns]}}":                            true,
		"{hasNamespaceMatcher: {names: [other]}}":                                false,
		"{emptyFieldMatcher: {path: [spec, missing, deeper]}}":                   true,
		"{emptyFieldMatcher: {path: [spec, nil]}}":                               true,
		"{emptyFieldMatcher: {path: [spec, list]}}":                              true,
		"{emptyFieldMatcher: {path: [spec, map]}}":                               true,
		"{emptyFieldMatcher: {path: [spec, zero]}}":                              false,
		"{emptyFieldMatcher: {path: [spec, items, {index: 0}]}}":                 true,
		"{emptyFieldMatcher: {path: [spec, items, {allIndexes: true}, k]}}":      false,
	} {
		cfg := with(t, "waitRules: [{conditionMatchers: [{type: A, status: B}], resourceMatchers: ["+list+"]}]")
		assert.Equal(t, want, cfg.WaitRule(o) != nil, list)
	}
}

func TestIsCustomGroup(t *testing.T) {
	for group, want := range map[string]bool{
		"": false, "batch": false, "storage.k8s.io": false, "rbac.authorization.k8s.io": false,
		"storage": true, "gateway.networking.k8s.io": true, "apps.k8s.io": true, "example.com": true,
	} {
		assert.Equal(t, want, IsCustomGroup(group), group)
	}
}

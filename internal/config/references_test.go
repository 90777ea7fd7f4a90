package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In the holders below, CM and SEC are references that must follow a ConfigMap
// and a Secret, both called base.
func TestRewriteReferences(t *testing.T) {
	const (
		container = `[{env: [{valueFrom: {configMapKeyRef: {name: CM}}}, {valueFrom: {secretKeyRef: {name: SEC}}}],
			envFrom: [{configMapRef: {name: CM}}, {secretRef: {name: SEC}}, {secretRef: {name: other}}]}]`
		pod = "spec: {containers: " + container + ", initContainers: " + container + `, imagePullSecrets: [{name: SEC}],
			volumes: [{configMap: {name: CM}}, {secret: {secretName: SEC}}, {projected: {sources: [{configMap: {name: CM}}, {secret: {name: SEC}}]}}]}`
		either = "[{configMapRef: {name: CM}}, {secretRef: {name: SEC}}]"
		secret = "{secretRef: {name: SEC}}"
		inNS   = "metadata: {namespace: ns}, "
	)
	cfg := with(t, `templateRules:
- resourceMatchers: [{kindNamespaceNameMatcher: {kind: ConfigMap, namespace: ns, name: base}}]
  affectedResources: {objectReferences: [{path: [refs, {allIndexes: true}], nameKey: to, `+matchAll+`}]}`)
	for _, c := range []struct{ kind, holder string }{
		{"v1 Pod", inNS + pod},
		{"apps/v1 StatefulSet", inNS + "spec: {template: {" + pod + "}}"},
		{"batch/v1 CronJob", inNS + "spec: {jobTemplate: {spec: {template: {" + pod + "}}}}"},
		{"v1 ServiceAccount", inNS + "secrets: [{name: SEC}], imagePullSecrets: [{name: SEC}]"},
		{"v1 ServiceAccount", "metadata: {namespace: other}, secrets: [{name: base}, {name: SEC, namespace: ns}]"},
		{"kappctrl.k14s.io/v1alpha1 App", inNS + "spec: {cluster: {kubeconfigSecretRef: {name: SEC}}, fetch: [{inline: {pathsFrom: " + either +
			"}, imgpkgBundle: " + secret + ", http: " + secret + ", git: " + secret + ", helmChart: {repository: " + secret +
			"}}], template: [{ytt: {inline: {pathsFrom: " + either + "}, valuesFrom: " + either + "}, helmTemplate: {valuesFrom: " + either +
			"}, cue: {valuesFrom: " + either + "}, sops: {pgp: {privateKeySecretRef: {name: SEC}}}}]}"},
		{"packaging.carvel.dev/v1alpha1 PackageInstall", inNS + "spec: {values: [" + secret + "], cluster: {kubeconfigSecretRef: {name: SEC}}}"},
		{"packaging.carvel.dev/v1alpha1 PackageRepository", inNS + "spec: {fetch: {inline: {pathsFrom: " + either + "}}}"},
		{"a/v1 B", inNS + "refs: [{to: CM, kind: ConfigMap, apiVersion: v1}, {name: base}, {to: base, kind: C}, {to: base, apiVersion: v2}, {to: base, namespace: other}]"},
	} {
		holder := object(t, c.kind, strings.NewReplacer("CM", "base", "SEC", "base").Replace(c.holder))
		require.NoError(t, cfg.RewriteReferences(holder, object(t, "v1 ConfigMap", "metadata: {namespace: ns, name: base-ver-1}"), "base", "base-ver-1"))
		require.NoError(t, cfg.RewriteReferences(holder, object(t, "v1 Secret", "metadata: {namespace: ns, name: base}"), "base", "base-ver-2"))
		assert.Equal(t, object(t, c.kind, strings.NewReplacer("CM", "base-ver-1", "SEC", "base-ver-2").Replace(c.holder)), holder)
	}
}

func TestExplicitReferences(t *testing.T) {
	const key = "kapp.k14s.io/versioned-explicit-ref"
	target := object(t, "v1 ConfigMap", "metadata: {namespace: ns}")
	holder := object(t, "a/v1 B", "metadata: {namespace: ns}")
	holder.SetAnnotations(map[string]string{
		key:        `{"apiVersion": "v1", "kind": "ConfigMap", "name": "x"}`,
		key + ".a": "{apiVersion: v1, kind: ConfigMap, name: x, namespace: other}",
		key + "s":  "unrelated",
	})
	want := holder.GetAnnotations()
	want[key] = "apiVersion: v1\nkind: ConfigMap\nname: x-ver-1\n"
	require.NoError(t, Default().RewriteReferences(holder, target, "x", "x-ver-1"))
	assert.Equal(t, want, holder.GetAnnotations())

	for _, bad := range []string{"", "[", "name: x"} {
		holder.SetAnnotations(map[string]string{key: bad})
		assert.ErrorContains(t, Default().RewriteReferences(holder, target, "x", "x-ver-1"), "annotation "+key)
	}
}

package resources

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChartsAndKustomizationsGetOneHint(t *testing.T) {
	const plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"web/Chart.yaml": "apiVersion: v2\nname: web", "web/values.yaml": "a: 1", "web/ci/values.json": `{"a": 2}`,
		"web/templates/a.yaml": "a: {{ .Values.a }}", "web/templates/plain/a.yaml": plain, "web/templates/plain/.sops.yaml": "creation_rules: []",
		"web/templates/typo.yaml": "a: 1\n b: 2", "web/charts/db/Chart.yaml": "name: db", "web-1.0.0.tgz": "\x1f\x8b\x08\x00",
		"live/kustomization.yaml": "resources: [a.yaml]", "live/a.yaml": plain, "live/patch.yaml": "- op: remove",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	const chart = "web is a Helm chart, not plain manifests; give it with chart.Source instead of Input.Paths"
	for path, want := range map[string]string{
		"web": chart, "web/templates": chart, "web/values.yaml": chart,
		"web-1.0.0.tgz":           "web-1.0.0.tgz is a package, not plain manifests; give a Helm chart with chart.Source instead of Input.Paths",
		"oci://me:secret@host/a":  "oci://...: Input.Paths reads no registry; give a Helm chart with chart.Source",
		"live":                    "live is a kustomization, not plain manifests; give it with kustomize.Source instead of Input.Paths",
		"web/templates/typo.yaml": "web/templates/typo.yaml:2: invalid YAML: mapping values are not allowed in this context",
	} {
		_, err := Load(t.Context(), []string{path}, LoadOptions{})
		require.EqualError(t, err, want)
	}
	objects, err := Load(t.Context(), []string{"web/templates/plain", "live/a.yaml"}, LoadOptions{})
	require.NoError(t, err)
	require.Len(t, objects, 2)
}

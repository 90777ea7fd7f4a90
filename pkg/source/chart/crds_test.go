package chart_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/manifest"
)

var longComment = "# " + strings.Repeat("x", 70<<10) + "\n"

func largeCRD(group string) files {
	return files{"crds/widget.yaml": longComment + `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec: {group: ` + group + `, numbers: [1, 1.0, 1.5, 1e30, 9007199254740993], text: "<\u2028\x85>", none: null}
`}
}

func cachedFiles(t *testing.T) []string {
	t.Helper()
	folder, err := os.UserCacheDir()
	require.NoError(t, err)
	names, err := filepath.Glob(filepath.Join(folder, "deployer", "charts", "*"))
	require.NoError(t, err)
	return names
}

func TestCachedCRDsAreThoseOfTheFile(t *testing.T) {
	isolate(t, files{})
	folder := largeCRD("old").write(t)
	parsed := render(t, with(folder)).Objects
	require.NotEmpty(t, cachedFiles(t))
	assert.Equal(t, parsed, render(t, with(folder)).Objects)

	for _, name := range cachedFiles(t) {
		require.NoError(t, os.WriteFile(name, []byte(`[{"Content": {"kind": "Other"}}]`), 0o600))
		assert.Equal(t, parsed, render(t, with(folder)).Objects, "with a damaged cache")
	}
	assert.Equal(t, "new", manifest.String(render(t, with(largeCRD("new").write(t))).Objects[0].Object, "spec", "group"))
}

func TestNothingButCRDsIsCached(t *testing.T) {
	isolate(t, files{})
	all := largeCRD("old")
	all["crds/widget.yaml"] += "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}}"
	all["templates/c.yaml"] = longComment + configMap("c", "password: {{ randAlphaNum 16 }}")
	assert.Len(t, render(t, with(all.write(t))).Objects, 3)
	assert.Empty(t, cachedFiles(t))
}

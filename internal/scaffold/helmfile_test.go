package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/project"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestFromHelmfile(t *testing.T) {
	built, want := read(t, "testdata/helmfile-build.yaml"), read(t, "testdata/deployer.yaml")
	t.Chdir(t.TempDir())
	for _, name := range []string{"charts/local/Chart.yaml", "values/db.yaml"} {
		require.NoError(t, create(name, []byte("mine"), 0o644))
	}
	draft, err := FromBuiltHelmfile("built", strings.NewReader(built), Settings{Path: "deployer.yaml", Name: "platform"})
	require.NoError(t, err)
	written, err := draft.Write()
	require.NoError(t, err)

	assert.Equal(t, []string{schemaFile, filepath.Join("values", "db-2.yaml"), filepath.Join("vars", "prod.yaml"), "deployer.yaml"}, written)
	assert.Equal(t, want, read(t, "deployer.yaml"))
	assert.Equal(t, "mine", read(t, "values/db.yaml"))
	assert.Equal(t, "inline:\n  x: example.com\n", read(t, "values/db-2.yaml"))
	info, err := os.Stat("values/db-2.yaml")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	assert.Len(t, draft.Marks, strings.Count(want, "TODO"))
	_, err = project.Load("deployer.yaml", project.Options{Environment: "prod", SkipSources: true})
	require.NoError(t, err)
	require.ErrorContains(t, CheckFree("deployer.yaml"), "init overwrites nothing")
}

func TestWhatIsNoBuiltHelmfile(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "built: it has no releases",
		"releases:\n- name: {{ .Name }}": "built: yaml:",
		"environments: {a: {}, b: {}}\nreleases: [{name: x}]": "the environments a, b; name the one that was built with -e",
	} {
		_, err := FromBuiltHelmfile("built", strings.NewReader(text), Settings{})
		assert.ErrorContains(t, err, want)
	}
}

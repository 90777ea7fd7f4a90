package origin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/history"
)

func TestWithoutCredentials(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:token@example.com/a/b.git":   "https://example.com/a/b.git",
		"https://token@example.com/a":              "https://example.com/a",
		"https://user:to/k?e#n@x@example.com/a":    "https://example.com/a",
		"https://example.com/a?access_token=token": "https://example.com/a",
		"git@example.com:a/b.git":                  "example.com:a/b.git",
		"":                                         "",
	} {
		assert.Equal(t, want, WithoutCredentials(address))
	}
}

func TestCommit(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	write := func(path, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	run := func(args ...string) string {
		out, err := git(t.Context(), root, append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"}, args...)...)
		require.NoError(t, err)
		return out
	}
	for _, path := range []string{"clean/a.yml", "edited/a.yml", "added/a.yml", "overlay/kustomization.yaml"} {
		write(path, "1")
	}
	assert.Zero(t, Commit(t.Context(), []string{"clean"}, nil), "no repository")
	run("init")
	assert.Zero(t, Commit(t.Context(), []string{"clean"}, nil), "no commit")
	run("add", ".")
	run("commit", "-m", "first")
	run("remote", "add", "origin", "https://user:token@example.com/shop.git")
	write("edited/a.yml", "2")
	write("added/b.yml", "1")
	write("new folder/below/a.yml", "1")
	write("cleaner/a.yml", "1")
	shared := &Answers{}

	for _, test := range []struct {
		paths []string
		dirty bool
	}{
		{[]string{"clean"}, false}, {[]string{"https://example.com/a.yml", "clean/a.yml"}, false},
		{[]string{"clean", "edited"}, true}, {[]string{"added"}, true}, {[]string{"overlay"}, true}, {[]string{t.TempDir(), "clean"}, true},
		{[]string{"new folder/below/a.yml"}, true}, {[]string{"."}, true},
	} {
		want := history.Commit{ID: run("rev-parse", "HEAD"), Dirty: test.dirty, Repository: "https://example.com/shop.git"}
		assert.Equal(t, want, Commit(t.Context(), test.paths, nil), test.paths)
		assert.Equal(t, want, Commit(t.Context(), test.paths, shared), test.paths)
	}
	assert.Zero(t, Commit(t.Context(), []string{"-"}, nil), "stdin")

	want := history.Commit{ID: run("rev-parse", "HEAD"), Repository: "https://example.com/shop.git"}
	t.Setenv("GITHUB_SHA", "4f2a9c1")
	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_, err := git(t.Context(), root, "status")
	require.Error(t, err)
	assert.Equal(t, want, Commit(t.Context(), []string{"clean"}, nil), "another owner")
	t.Setenv("PATH", "")
	assert.Equal(t, history.Commit{ID: "4f2a9c1"}, Commit(t.Context(), []string{"clean"}, nil), "no git")
}

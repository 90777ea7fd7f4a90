package resources

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// makeTree fills a new working directory. Each file holds one ConfigMap.
func makeTree(t *testing.T, files []string, links map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, file := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, []byte(configMap("a")), 0o600))
	}
	for link, target := range links {
		require.NoError(t, os.Symlink(target, link))
	}
}

func loadedFiles(t *testing.T, opts LoadOptions, paths ...string) []string {
	t.Helper()
	objects, err := Load(t.Context(), paths, opts)
	require.NoError(t, err)
	var files []string
	for _, o := range objects {
		files = append(files, filepath.ToSlash(o.Source.File))
	}
	return files
}

func TestLoadKeepsTheOrderOfPaths(t *testing.T) {
	makeTree(t, []string{"plain", "app/z.YAML", "app/a/b.json", "app/a.yml", "app/README.md"}, nil)
	assert.Equal(t,
		[]string{"plain", "stdin", "app/a.yml", "app/a/b.json", "app/z.YAML"},
		loadedFiles(t, LoadOptions{Stdin: strings.NewReader(configMap("a"))}, "plain", "-", "app"))
}

func TestLoadFollowsLinksOnce(t *testing.T) {
	makeTree(t, []string{"app/a.yml", "shared/b.yml", "single"}, map[string]string{
		"current": "app", "app/loop": ".", "app/base": "../shared", "app/c.yml": "../single",
		"app/same.yml": "a.yml", "app/dangling": "absent",
	})
	assert.Equal(t, []string{"current/a.yml", "current/base/b.yml", "current/c.yml"}, loadedFiles(t, LoadOptions{}, "current"))
}

func TestLoadReadsAMountedConfigMap(t *testing.T) {
	makeTree(t, []string{"app/..2024_01/a.yml", "app/..2024_02/a.yml"},
		map[string]string{"app/..data": "..2024_02", "app/a.yml": "..data/a.yml"})
	assert.Equal(t, []string{"app/a.yml"}, loadedFiles(t, LoadOptions{}, "app"))
}

func TestLoadReportsEveryPath(t *testing.T) {
	makeTree(t, []string{"app/a.yml", "huge"}, map[string]string{"app/b.yml": "absent"})
	require.NoError(t, os.Truncate("huge", maxInputBytes+1))
	_, err := Load(t.Context(), []string{"absent", "app", "-", "-", "huge", "huge"}, LoadOptions{Stdin: strings.NewReader("[]")})
	require.EqualError(t, err, `absent: no such file or directory
app/b.yml: no such file or directory
stdin:1: expected a Kubernetes object, but found a list
stdin: not available, or named more than once
huge: the input is larger than the limit of 256 MiB`)
}

func TestLoadWarnsOfRepeatedKeys(t *testing.T) {
	var warnings []string
	objects, err := Load(t.Context(), []string{"-"}, LoadOptions{
		Stdin: strings.NewReader(configMap("a") + "  name: b\n"),
		Warn:  func(err error) { warnings = append(warnings, err.Error()) },
	})
	require.NoError(t, err)
	assert.Equal(t, "b", objects[0].GetName())
	assert.Equal(t, []string{`stdin:5: the key "name" is repeated; it is also on line 4`}, warnings)
}

func TestLoadStopsWaitingForStdin(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, typing := io.Pipe()
	t.Cleanup(func() { _ = typing.Close() })
	go func() {
		_, _ = typing.Write([]byte("kind:"))
		cancel()
	}()
	_, err := Load(ctx, []string{"-"}, LoadOptions{Stdin: stdin})
	require.ErrorIs(t, err, context.Canceled)
}

func TestLoadFetchesURLsWithoutShowingCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/dropped":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/app" && password == "hunter2" && r.URL.RawQuery == "token=hunter2":
			_, _ = io.WriteString(w, configMap("a"))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	address := func(scheme, path string) string {
		return scheme + "://me:hunter2@" + server.Listener.Addr().String() + path + "?token=hunter2"
	}
	assert.Equal(t, []string{server.URL + "/app"}, loadedFiles(t, LoadOptions{}, address("http", "/app")))

	_, err := Load(t.Context(), []string{
		address("http", "/absent"), address("http", "/dropped"), address("http", "/%zz"), address("htp", "/app"),
	}, LoadOptions{})
	require.ErrorContains(t, err, server.URL+"/absent: the server answered 404 Not Found")
	require.ErrorContains(t, err, server.URL+"/dropped: ")
	require.ErrorContains(t, err, "http://...: not a valid URL")
	require.ErrorContains(t, err, "unsupported protocol scheme")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestLoadLimitsValuesAndMistakes(t *testing.T) {
	dense := "[" + strings.Repeat("0,", maxDocumentMarks) + "0]\n---\n"
	for text, want := range map[string]string{
		dense:                    "stdin:1: the document has more than the limit of 4 million values",
		strings.Repeat(dense, 3): "stdin: the input has more than the limit of 10 million values",
		strings.Repeat(`{"level": "info"}`+"\n", 1000): "stopped reading after 200 mistakes",
		strings.Repeat("a: 1\n", 1000):                 "stopped reading after 200 mistakes",
	} {
		_, err := Load(t.Context(), []string{"-"}, LoadOptions{Stdin: strings.NewReader(text)})
		require.ErrorContains(t, err, want)
		assert.LessOrEqual(t, strings.Count(err.Error(), "\n"), maxMistakes)
	}
}

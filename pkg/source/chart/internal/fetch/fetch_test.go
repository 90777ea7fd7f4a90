package fetch_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/deployer/deployer/pkg/source/chart/internal/fetch"
)

// serve also gives the test a cache and Helm settings of its own.
func serve(t *testing.T, handler http.HandlerFunc) string {
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "DOCKER_CONFIG", "HELM_PLUGINS"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(t.TempDir(), "logins.json"))
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func pack(t *testing.T, name string, dependencies ...*helmchart.Dependency) []byte {
	path, err := chartutil.Save(&helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: "v2", Name: name, Version: "1.4.0", Dependencies: dependencies}}, t.TempDir())
	require.NoError(t, err)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// repository serves an index, and one package under every other name.
func repository(index string, archive []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/index.yaml") {
			_, _ = w.Write([]byte(index))
		} else {
			_, _ = w.Write(archive)
		}
	}
}

const dbIndex = "entries:\n  db:\n  - {version: 1.4.0, urls: [db.tgz]}\n"

func TestIndexes(t *testing.T) {
	archive := pack(t, "db")
	for name, index := range map[string]string{
		"other charts are not parsed": dbIndex + "  other: [}\n",
		"a comment between versions":  "entries:\n  db:\n  - {version: 2.0.0-rc.1, urls: [db.tgz]}\n# stable\n  - {version: 1.4.0, urls: [db.tgz]}\n",
		"empty entries":               dbIndex + "  -\n  - {version: 2.0.0}\n  - {urls: [x]}\n",
		"JSON":                        `{"entries": {"db": [{"version": "1.4.0", "urls": [".\/db.tgz"]}]}}`,
		"CRLF":                        strings.ReplaceAll(dbIndex, "\n", "\r\n"),
	} {
		c, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: "db", Repo: serve(t, repository(index, archive)), Version: "^1"})
		require.NoError(t, err, name)
		assert.Equal(t, "1.4.0", c.Metadata.Version, name)
		assert.Equal(t, digest.FromBytes(archive), c.Digest, name)
	}
	_, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: "db", Repo: serve(t, repository("<html>", nil))})
	assert.ErrorContains(t, err, "not the index of a chart repository")
}

func TestLoginStaysWithItsHost(t *testing.T) {
	foreign := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.Empty(t, r.Header.Get("Authorization")+r.Header.Get("Referer"))
			next(w, r)
		}
	}
	shop := pack(t, "shop", &helmchart.Dependency{Name: "db", Version: "1.4.0", Repository: serve(t, foreign(repository(dbIndex, pack(t, "db"))))})
	storage := serve(t, foreign(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/first" {
			http.Redirect(w, r, "/second", http.StatusFound)
			return
		}
		_, _ = w.Write(shop)
	}))
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotEmpty(t, r.Header.Get("Authorization"))
		http.Redirect(w, r, storage+"/first", http.StatusFound)
	})
	c, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: home + "/shop.tgz?token=x", Options: fetch.Options{Username: "ada", Password: "hunter2"}})
	require.NoError(t, err)
	assert.Len(t, c.Dependencies(), 1)
}

func TestMessagesHoldNoTokens(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/denied" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.Redirect(w, r, "/denied?signature=hunter2", http.StatusFound)
	})
	host := strings.TrimPrefix(address, "http://")
	for _, ref := range []string{"http://hunter2:hunter2@" + host + "/db.tgz?token=hunter2", "oci://hunter2:hunter2@" + host + "/db:1.0.0"} {
		_, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: ref})
		require.ErrorContains(t, err, "403")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSizeLimit(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v2/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			_, _ = fmt.Fprintf(w, `{"layers": [{"mediaType": "application/tar+gzip", "digest": %q, "size": %d}]}`, digest.FromString(""), fetch.MaxBytes+1)
			return
		}
		for chunk := make([]byte, 1<<20); r.Context().Err() == nil; {
			_, _ = w.Write(chunk)
		}
	})
	for _, ref := range []string{address + "/endless.tgz", strings.Replace(address, "http", "oci", 1) + "/db:1.0.0"} {
		_, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: ref})
		assert.ErrorContains(t, err, "larger than the limit of 100 MiB", ref)
	}
}

func TestCancellationEndsTheRequest(t *testing.T) {
	for _, scheme := range []string{"http", "oci"} {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan struct{})
		address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
			close(ended)
		})
		_, err := fetch.Client{}.Chart(ctx, fetch.Request{Ref: strings.Replace(address, "http", scheme, 1) + "/db"})
		require.ErrorIs(t, err, context.Canceled)
		<-ended
	}
}

func TestPackageRunsNoPlugin(t *testing.T) {
	address := serve(t, repository("", pack(t, "shop", &helmchart.Dependency{Name: "db", Repository: "bucket://charts"})))
	_, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: address + "/shop.tgz"})
	assert.ErrorContains(t, err, "may not run this machine's plugins")
}

func TestListedNameChoosesItsOwnLogin(t *testing.T) {
	content := repository(dbIndex, pack(t, "db"))
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		assert.Equal(t, "bob", user)
		content(w, r)
	})
	listed := fmt.Appendf(nil, "repositories: [{name: one, url: %q, username: ada, password: x}, {name: two, url: %[1]q, username: bob, password: x}]", address)
	require.NoError(t, os.WriteFile(os.Getenv("HELM_REPOSITORY_CONFIG"), listed, 0o600))
	_, err := fetch.Client{}.Chart(t.Context(), fetch.Request{Ref: "two/db"})
	require.NoError(t, err)
}

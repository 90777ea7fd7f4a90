package chart_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/pkg/source/chart"
)

var versions = []string{"1.0.0", "1.1.0+build", "2.0.0", "3.0.0-rc.1"}

func packaged(t *testing.T, version string) []byte {
	return files{"Chart.yaml": chartFile("db", version), "templates/c.yaml": configMap("db", `version: "{{ .Chart.Version }}"`)}.pack(t, "db/")
}

// isolate gives a test a cache and Helm settings of its own.
func isolate(t *testing.T, settings files) {
	folder := settings.write(t)
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(folder, "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(folder, "logins.json"))
}

// host wants a login, and sends downloads on to a second server, which must not see it.
type host struct {
	*httptest.Server
	downloads atomic.Int32
}

func serve(t *testing.T, content http.Handler, isDownload func(*http.Request) bool) *host {
	h := &host{}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the login went to another host")
		assert.Empty(t, r.Header.Get("Referer"), "the first URL, which may hold a token, went to another host")
		h.downloads.Add(1)
		content.ServeHTTP(w, r)
	}))
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "ada" || password != "hunter2":
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		case isDownload(r):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		default:
			content.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(storage.Close)
	t.Cleanup(h.Close)
	return h
}

func serveRepository(t *testing.T) *host {
	content := files{}
	index := "apiVersion: v1\nentries:\n  altered:\n  - {version: 1.0.0, urls: [db-1.0.0.tgz], digest: " + digest.FromString("").Encoded() + "}\n  db:\n"
	for _, version := range versions {
		archive := packaged(t, version)
		content["stable/db-"+version+".tgz"] = string(archive)
		index += fmt.Sprintf("  - version: %s\n    urls: [db-%[1]s.tgz]\n    digest: %s\n", version, digest.FromBytes(archive).Encoded())
	}
	content["stable/index.yaml"] = index + "generated: 2026-01-01T00:00:00Z\n"
	h := serve(t, http.FileServer(http.Dir(content.write(t))), func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, ".tgz") })
	isolate(t, files{"repositories.yaml": "repositories: [{name: stable, url: '" + h.URL + "/stable', username: ada, password: hunter2}]"})
	return h
}

func TestRepository(t *testing.T) {
	h := serveRepository(t)
	for version, want := range map[string]string{"": "2.0.0", "^1": "1.1.0+build", "1.0.0": "1.0.0", ">0.0.0-0": "3.0.0-rc.1"} {
		assert.Equal(t, want, render(t, &chart.Source{Ref: "stable/db", Version: version}).Release.Chart.Version)
	}
	var progress []string
	render(t, &chart.Source{Ref: "db", Repo: h.URL + "/stable/", Progress: func(line string) { progress = append(progress, line) }})
	assert.EqualValues(t, 4, h.downloads.Load(), "a package is downloaded once")
	assert.Equal(t, []string{"Downloading " + h.URL + "/stable/index.yaml"}, progress)
	assert.Equal(t, "1.0.0", render(t, with(h.URL+"/stable/db-1.0.0.tgz?token=hunter3")).Release.Chart.Version)

	assert.Contains(t, failure(t, &chart.Source{Ref: "stable/db", Version: "9"}), "no version matches 9; the newest is 3.0.0-rc.1")
	assert.Contains(t, failure(t, with("stable/other")), "no such chart")
	assert.Contains(t, failure(t, with("stable/altered")), "but should have sha256:")
	assert.Contains(t, failure(t, with("unstable/db")), `Helm lists no repository "unstable"`)

	isolate(t, nil)
	login := func(password string) string {
		return strings.Replace(h.URL, "//", "//ada:"+password+"@", 1) + "/stable"
	}
	assert.Equal(t, h.URL+"/stable", render(t, &chart.Source{Ref: "db", Repo: login("hunter2")}).Release.Chart.Repo)
	refused := failure(t, &chart.Source{Ref: "db", Repo: login("mistyped")})
	assert.Contains(t, refused, "401 Unauthorized")
	assert.NotContains(t, refused, "mistyped")
}

func TestMissingDependenciesFollowTheLock(t *testing.T) {
	h := serveRepository(t)
	parent := func(wanted string, lock bool) *chart.Source {
		content := files{
			"Chart.yaml":       chartFile("shop", "1.0.0") + "dependencies: [{name: db, version: '" + wanted + "', repository: '@stable'}, {name: local, version: 1.x, repository: 'file://local'}]",
			"local/Chart.yaml": chartFile("local", "1.0.0"), "local/templates/c.yaml": configMap("local", ""),
		}
		if lock {
			content["Chart.lock"] = "dependencies: [{name: db, version: 1.0.0, repository: '" + h.URL + "/stable'}]"
		}
		return with(content.write(t))
	}
	unlocked := &app{t: t}
	assert.Equal(t, "1.1.0+build", unlocked.deploy(parent("1.x", false)).data("db")["version"])
	assert.Contains(t, strings.Join(unlocked.warnings, ""), "no Chart.lock pins dependency db")
	assert.Contains(t, failure(t, parent("2.x", true)), "Chart.lock is out of date")
	assert.Equal(t, "1.0.0", render(t, parent("1.x", true)).data("db")["version"])

	h.Close()
	assert.Equal(t, []string{"db", "local"}, render(t, parent("1.x", true)).names(), "from the cache")
}

// push stores a chart as helm push does, and returns its manifest's digest.
func push(t *testing.T, store http.Handler, version string) digest.Digest {
	send := func(method, path, mediaType string, body []byte) ocispec.Descriptor {
		request := httptest.NewRequest(method, "/v2/charts/db/"+path, bytes.NewReader(body))
		request.Header.Set("Content-Type", mediaType)
		answer := httptest.NewRecorder()
		store.ServeHTTP(answer, request)
		require.Equal(t, http.StatusCreated, answer.Code, answer.Body.String())
		return ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(body), Size: int64(len(body))}
	}
	blob := func(mediaType string, body []byte) ocispec.Descriptor {
		return send(http.MethodPost, "blobs/uploads/?digest="+digest.FromBytes(body).String(), mediaType, body)
	}
	manifest, err := json.Marshal(ocispec.Manifest{
		Config: blob("application/vnd.cncf.helm.config.v1+json", []byte("{}")),
		Layers: []ocispec.Descriptor{blob("application/vnd.cncf.helm.chart.content.v1.tar+gzip", packaged(t, version))},
	})
	require.NoError(t, err)
	return send(http.MethodPut, "manifests/"+strings.ReplaceAll(version, "+", "_"), ocispec.MediaTypeImageManifest, manifest).Digest
}

func TestRegistry(t *testing.T) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	digests := map[string]digest.Digest{}
	for _, version := range versions {
		digests[version] = push(t, store, version)
	}
	h := serve(t, store, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/blobs/") })
	address := strings.TrimPrefix(h.URL, "http://")
	ref := "oci://" + address + "/charts/db"

	isolate(t, nil)
	assert.Contains(t, failure(t, with(ref)), "helm registry login "+address)

	isolate(t, files{"logins.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, address, base64.StdEncoding.EncodeToString([]byte("ada:hunter2")))})
	for s, want := range map[*chart.Source]string{
		{Ref: ref}: "2.0.0", {Ref: ref, Version: "~1.1"}: "1.1.0+build", {Ref: ref, Version: "1.1.0+build"}: "1.1.0+build",
		{Ref: ref + ":1.0.0"}: "1.0.0", {Ref: ref + "@" + digests["1.0.0"].String()}: "1.0.0", {Ref: "db", Repo: "oci://" + address + "/charts"}: "2.0.0",
	} {
		assert.Equal(t, want, render(t, s).Release.Chart.Version)
	}
	assert.EqualValues(t, 3, h.downloads.Load(), "a package is downloaded once")
	assert.Contains(t, failure(t, &chart.Source{Ref: ref + ":1.0.0", Version: "2.0.0"}), "its version is 1.0.0")
	assert.Contains(t, failure(t, &chart.Source{Ref: ref, Version: "9.0.0"}), "not found")
}

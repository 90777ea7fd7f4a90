package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// publisher makes charts with the real helm, and asks both programs for them.
type publisher struct {
	*Env
	t *testing.T
}

func newPublisher(t *testing.T) publisher {
	e := NewSSA(t)
	return publisher{e.WithEnv(
		"XDG_CACHE_HOME="+t.TempDir(), "DOCKER_CONFIG="+t.TempDir(), "GNUPGHOME="+filepath.Join(e.Dir, "gnupg"), "HELM_PLUGINS="+filepath.Join(e.Dir, "plugins"),
		"HELM_REPOSITORY_CONFIG="+filepath.Join(e.Dir, "repositories.yaml"), "HELM_REPOSITORY_CACHE="+t.TempDir(),
		"HELM_REGISTRY_CONFIG="+filepath.Join(e.Dir, "logins.json"),
	), t}
}

// publish packages the chart db into the folder repo. It renders as "VERSION TEXT".
func (p publisher) publish(version, text string, flags ...string) string {
	p.File("db/Chart.yaml", YAML("{apiVersion: v2, name: db, version: '%s'}", version))
	p.File("db/templates/all.yaml", YAML("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata:\n  is: (({{ .Chart.Version }} %s))\n", text))
	p.Helm(append([]string{"package", "db", "-d", "repo"}, flags...)...)
	p.Helm("repo", "index", "repo")
	return "repo/db-" + version + ".tgz"
}

func (p publisher) folder() http.Handler {
	return http.FileServer(http.Dir(filepath.Join(p.Dir, "repo")))
}

func (p publisher) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	p.t.Cleanup(server.Close)
	return server.URL
}

// serveTLS writes the server's certificate to ca.pem. With private it wants a client certificate and a login.
func (p publisher) serveTLS(handler http.Handler, private bool) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); private && user+":"+password != "ada:hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog, server.EnableHTTP2 = log.New(io.Discard, "", 0), true
	if private {
		server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		certificate, key, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
		require.NoError(p.t, err)
		p.File("client.pem", Manifest(certificate))
		p.File("client.key", Manifest(key))
	}
	server.StartTLS()
	p.t.Cleanup(server.Close)
	p.File("ca.pem", certificatePEM(server.Certificate()))
	return server.URL
}

func certificatePEM(c *x509.Certificate) Manifest {
	return Manifest(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

func newRegistry() http.Handler { return registry.New(registry.Logger(log.New(io.Discard, "", 0))) }

func ociAt(address string) string { return "oci://" + address[strings.Index(address, "//")+2:] }

var publishedText = regexp.MustCompile(`\(\((.*)\)\)`)

func published(r Result) (texts []string) {
	for _, match := range publishedText.FindAllStringSubmatch(r.Stdout, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

func (p publisher) renders(want string, args ...string) {
	p.t.Helper()
	result := p.Run(append([]string{"render", "--offline", "--chart"}, args...)...)
	assert.Equal(p.t, []string{want}, published(result), "%q", args)
	assert.Regexp(p.t, `^(Downloading .*\n+)*$`, result.Stderr, "Helm's code prints nothing")
}

func (p publisher) bothRender(want string, args ...string) {
	p.t.Helper()
	p.renders(want, args...)
	assert.Equal(p.t, []string{want}, published(p.Helm(append([]string{"template"}, args...)...)), "helm %q", args)
}

func (p publisher) refuses(want string, args ...string) {
	p.t.Helper()
	result := p.Fail(append([]string{"render", "--offline", "--chart"}, args...)...)
	assert.Contains(p.t, result.Stderr, want)
	assert.NotContains(p.t, result.Stderr, "hunter")
}

func (p publisher) bothRefuse(want string, args ...string) {
	p.t.Helper()
	p.refuses(want, args...)
	home := p.t.TempDir()
	assert.NotZero(p.t, p.WithEnv("HELM_CACHE_HOME="+home).start("helm", append([]string{"template"}, args...)).Wait().Code, "helm %q", args)
}

func TestFetchChoosesTagsAsHelm(t *testing.T) {
	p := newPublisher(t)
	address := ociAt(p.serve(newRegistry()))
	for _, version := range []string{"1.4.0", "4821907", "2.0.0-rc.1"} {
		p.Helm("push", p.publish(version, "x"), address, "--plain-http")
	}
	p.bothRender("1.4.0 x", address+"/db", "--plain-http")
	p.bothRender("4821907 x", address+"/db", "--plain-http", "--version", "4821907")
	p.bothRender("2.0.0-rc.1 x", address+"/db", "--plain-http", "--devel")
	p.renders("1.4.0 x", address+"/db", "--version", "1.4", "--devel")
}

func TestFetchFromListedRepositoryAsHelm(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.4.0", "x")
	address := p.serveTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		p.folder().ServeHTTP(w, r)
	}), false)
	p.bothRender("1.4.0 x", address+"/db-1.4.0.tgz", "--ca-file", "ca.pem")
	p.Helm("repo", "add", "stable", address, "--ca-file", filepath.Join(p.Dir, "ca.pem"), "--insecure-skip-tls-verify")
	p.bothRender("1.4.0 x", "stable/db")
}

func TestFetchWithHelmsFlags(t *testing.T) {
	p := newPublisher(t)
	archive := p.publish("1.4.0", "x")
	store := newRegistry()
	p.Helm("push", archive, ociAt(p.serve(store)), "--plain-http")
	trust, identity, login := []string{"--ca-file", "ca.pem"}, []string{"--cert-file", "client.pem", "--key-file", "client.key"}, []string{"--username", "ada", "--password", "hunter2"}
	for _, chart := range [][]string{{"db", "--repo", p.serveTLS(p.folder(), true)}, {ociAt(p.serveTLS(store, true)) + "/db"}} {
		p.bothRender("1.4.0 x", slices.Concat(chart, trust, identity, login)...)
		p.bothRender("1.4.0 x", slices.Concat(chart, identity, login, []string{"--insecure-skip-tls-verify"})...)
		p.bothRefuse("unknown authority", slices.Concat(chart, identity, login)...)
		p.bothRefuse("401", slices.Concat(chart, trust, identity, []string{"--username", "ada", "--password", "hunter3"})...)
	}
	p.refuses("needs both --cert-file and --key-file", archive, "--cert-file", "client.pem")
}

func TestFetchPassesCredentialsOnlyWhenAsked(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.4.0", "x")
	p.Helm("repo", "index", "repo", "--url", p.serveTLS(p.folder(), true))
	args := []string{
		"db", "--repo", p.serveTLS(p.folder(), true), "--ca-file", "ca.pem", "--cert-file", "client.pem", "--key-file", "client.key", "--username", "ada", "--password", "hunter2",
	}
	p.bothRefuse("db-1.4.0.tgz", args...)
	p.bothRender("1.4.0 x", append(args, "--pass-credentials")...)
}

func TestFetchFlagsNeverReachTheCluster(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.4.0", "x")
	chart := []string{
		"--chart", "db", "--repo", p.serveTLS(p.folder(), true), "--cert-file", "client.pem", "--key-file", "client.key",
		"--username", "ada", "--password", "hunter2", "--insecure-skip-tls-verify",
	}
	p.Run(append([]string{"deploy", "-a", "$APP", "-n", "$NS", "-y"}, chart...)...)
	assert.Equal(t, "((1.4.0 x))", p.Field("configmap/db", ".data.is"))

	// This API server has a certificate that nobody trusts, and notes who calls.
	var caller atomic.Value
	server := p.serveTLS(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		caller.Store(user)
		w.WriteHeader(http.StatusForbidden)
	}), false)
	p.File("kubeconfig", YAML("{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '%s'}}]}", server))
	diff := func(flags ...string) Result {
		return p.Fail(append([]string{"diff", "-a", "$APP", "--kubeconfig", "kubeconfig"}, flags...)...)
	}
	assert.Contains(t, diff(chart...).Stderr, "certificate")
	p.Try(slices.Concat([]string{"__complete", "diff", "--kubeconfig", "kubeconfig"}, chart, []string{"-n", ""})...)
	assert.Nil(t, caller.Load())
	diff(append(chart, "--kube-insecure-skip-tls-verify")...)
	assert.Equal(t, "", caller.Load())
	diff(append(chart, "--kube-insecure-skip-tls-verify", "--kube-username", "admin", "--kube-password", "x")...)
	assert.Equal(t, "admin", caller.Load())
	diff("-f", p.File("plain.yaml", ConfigMap("a")), "--insecure-skip-tls-verify", "--username", "kubectl", "--password", "x")
	assert.Equal(t, "kubectl", caller.Load())
}

func TestFetchDependencies(t *testing.T) {
	p := newPublisher(t)
	address := p.serve(p.folder())
	want := func(version string) {
		p.File("shop/Chart.yaml", YAML("{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: %s, repository: '%s'}]}", version, address))
	}
	want("1.4.0")
	p.publish("1.4.0", "first")
	p.renders("1.4.0 first", "./shop")
	p.publish("1.4.0", "again")
	p.renders("1.4.0 again", "./shop")
	assert.NoDirExists(t, filepath.Join(p.Dir, "shop/charts"))
	assert.Equal(t, []string{"1.4.0 again"}, published(p.Helm("template", "./shop", "--dependency-update")))

	// Helm has left 1.4.0 in charts/, and a lock.
	want("2.0.0")
	p.refuses("charts/ holds 1.4.0 where Chart.yaml asks for 2.0.0: Chart.lock is out of date", "./shop")
	require.NoError(t, os.Remove(filepath.Join(p.Dir, "shop/Chart.lock")))
	p.refuses("charts/ holds 1.4.0 where Chart.yaml asks for 2.0.0", "./shop")
	p.publish("2.0.0", "new")
	p.renders("2.0.0 new", "./shop")
	assert.FileExists(t, filepath.Join(p.Dir, "shop/charts/db-1.4.0.tgz"))

	p.File("outer/Chart.yaml", "{apiVersion: v2, name: outer, version: 1.0.0}")
	require.NoError(t, os.CopyFS(filepath.Join(p.Dir, "outer/charts/shop"), os.DirFS(filepath.Join(p.Dir, "shop"))))
	p.renders("2.0.0 new", "./outer")
}

func TestFetchThroughPlugin(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.4.0", "x")
	p.refuses("no Helm plugin downloads bucket:// URLs", "db", "--repo", "bucket://charts")
	p.File("plugins/bucket/plugin.yaml", "{name: bucket, version: 1.0.0, downloaders: [{command: get, protocols: [bucket]}]}")
	script := p.File("plugins/bucket/get", `#!/bin/sh
[ "$(basename "$HELM_BIN")" = helm ] && cat "$HELM_PLUGIN_DIR/../../repo/${4#bucket://charts/}"
`)
	require.NoError(t, os.Chmod(script, 0o700))
	p.File("repo/values.yaml", "global: {a: b}")
	p.bothRender("1.4.0 x", "db", "--repo", "bucket://charts", "--values", "bucket://charts/values.yaml")
	p.bothRefuse(`plugin "bucket" exited with error`, "bucket://charts/absent.tgz")

	p.File("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: 1.4.0, repository: 'bucket://charts'}]}")
	p.renders("1.4.0 x", "./shop")
}

// signingKey writes NAME.secret and NAME.gpg.
func (p publisher) signingKey(name string) {
	key, err := openpgp.NewEntity(name, "", name+"@example.com", nil)
	require.NoError(p.t, err)
	var secret, public bytes.Buffer
	require.NoError(p.t, key.SerializePrivate(&secret, nil))
	require.NoError(p.t, key.Serialize(&public))
	require.NoError(p.t, os.WriteFile(filepath.Join(p.Dir, name+".secret"), secret.Bytes(), 0o600))
	require.NoError(p.t, os.WriteFile(filepath.Join(p.Dir, name+".gpg"), public.Bytes(), 0o600))
}

func TestFetchVerifiesAsHelm(t *testing.T) {
	p := newPublisher(t)
	p.signingKey("ada")
	p.signingKey("eve")
	address, store := p.serve(p.folder()), ociAt(p.serve(newRegistry()))
	unsigned, signed := p.publish("1.0.0", "x"), p.publish("1.4.0", "x", "--sign", "--key", "ada", "--keyring", "ada.secret")
	p.Helm("push", signed, store, "--plain-http")
	p.Helm("push", unsigned, store, "--plain-http")
	for _, chart := range [][]string{{signed}, {address + "/db-1.4.0.tgz"}, {"db", "--repo", address}, {store + "/db", "--plain-http"}} {
		p.bothRender("1.4.0 x", append(chart, "--verify", "--keyring", "ada.gpg")...)
		p.bothRefuse("fails verification", append(chart, "--verify", "--keyring", "eve.gpg")...)
	}
	for _, chart := range [][]string{{unsigned}, {"db", "--repo", address}, {store + "/db", "--plain-http"}} {
		p.bothRefuse("without its provenance file", append(chart, "--version", "1.0.0", "--verify", "--keyring", "ada.gpg")...)
	}
	p.bothRefuse("a folder cannot be verified", "./db", "--verify", "--keyring", "ada.gpg")

	project := func(keyring string) []string {
		return []string{"render", "--offline", "-e", "test", "--project", p.File("project/deployer.yaml", YAML(
			"{apiVersion: deployer/v1, kind: Project, name: shop, environments: {test: {clusters: [{context: c}]}}, apps: [{name: db, chart: db, repo: '%s', verify: true, keyring: ../%s}]}",
			address, keyring))}
	}
	assert.Equal(t, []string{"1.4.0 x"}, published(p.Run(project("ada.gpg")...)))
	assert.Contains(t, p.Fail(project("eve.gpg")...).Stderr, "fails verification")

	require.NoError(t, os.Mkdir(filepath.Join(p.Dir, "gnupg"), 0o700))
	require.NoError(t, os.Rename(filepath.Join(p.Dir, "ada.gpg"), filepath.Join(p.Dir, "gnupg/pubring.gpg")))
	p.bothRender("1.4.0 x", signed, "--verify")
	p.bothRefuse("sha256 sum does not match", p.publish("1.4.0", "altered"), "--verify")
}

package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

// project writes a deployer.yaml with the environments test and staging, whose variable range differs.
func (p publisher) project(apps ...string) {
	p.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: $APP
environments:
  test: {vars: {range: ~1.0.0}, clusters: [{context: main}]}
  staging: {vars: {range: ^1.0.0}, clusters: [{context: main}]}
apps: [%s]
`, strings.Join(apps, ", ")))
}

func (p publisher) gives(environment string, want ...string) {
	p.t.Helper()
	assert.ElementsMatch(p.t, want, published(p.Run("render", "--offline", "-e", environment)))
}

func (p publisher) lockText() string {
	return string(must(os.ReadFile(filepath.Join(p.Dir, "deployer.lock"))))
}

func (p publisher) withEmptyCache() publisher {
	return publisher{p.WithEnv("XDG_CACHE_HOME=" + p.t.TempDir()), p.t}
}

func countingRequests(n *atomic.Int32, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.Add(1)
		handler.ServeHTTP(w, r)
	})
}

func TestLockPinsEveryKindOfRemoteChart(t *testing.T) {
	p := newPublisher(t)
	var requests atomic.Int32
	repository, registry := p.serve(countingRequests(&requests, p.folder())), ociAt(p.serve(countingRequests(&requests, newRegistry())))
	publish := func(version, text string) { p.Helm("push", p.publish(version, text), registry, "--plain-http") }
	publish("1.0.0", "first")
	private := strings.Replace(repository, "//", "//ada:hunter2@", 1)
	p.File("shop/Chart.yaml", YAML("{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: db, version: ^1.0.0, repository: '%s'}]}", private))
	p.project(
		"{name: indexed, chart: db, repo: '"+private+"?token=hunter2', version: ^1.0.0}", "{name: pushed, chart: '"+registry+"/db', version: ^1.0.0}",
		"{name: linked, chart: '"+private+"/db-1.0.0.tgz?token=hunter2'}", "{name: local, chart: ./shop}")
	p.Run("lock")
	locked := p.lockText()
	assert.Equal(t, 4, strings.Count(locked, "digest: sha256:"))
	assert.NotContains(t, locked, "hunter")

	publish("1.1.0", "new")
	publish("2.0.0", "major")
	p.withEmptyCache().gives("test", "1.0.0 first", "1.0.0 first", "1.0.0 first", "1.0.0 first")
	publish("1.0.0", "again")
	requests.Store(0)
	p.gives("staging", "1.0.0 first", "1.0.0 first", "1.0.0 first", "1.0.0 first")
	p.Run("lock")
	assert.Zero(t, requests.Load())
	assert.Equal(t, locked, p.lockText())
	for _, app := range []string{"indexed", "pushed", "linked", "local"} {
		assert.Regexp(t, "version 1.0.0 was published again.*deployer lock --update", p.withEmptyCache().Fail("render", "--offline", "-e", "test", "-a", app).Stderr)
	}

	outdated := p.Try("outdated", "--exit-code", "--tty=false", "--column", "app,locked,newest_in_range,newest")
	assert.Equal(t, 2, outdated.Code)
	assert.Equal(t, strings.Fields("indexed 1.0.0 1.1.0 2.0.0  linked 1.0.0 1.0.0 1.0.0  local 1.0.0 1.1.0 2.0.0  pushed 1.0.0 1.1.0 2.0.0"), strings.Fields(outdated.Stdout))
	assert.Contains(t, p.Run("outdated", "--exit-code", "-a", "linked", "-o", "json").Stdout, `"outdated": false`)

	assert.Contains(t, p.Run("lock", "--update").Stderr, "now has other content")
	p.gives("test", "1.1.0 new", "1.1.0 new", "1.0.0 again", "1.1.0 new")
}

func TestLockFollowsTheProject(t *testing.T) {
	p := newPublisher(t)
	repository := p.serve(p.folder())
	app := func(name, version string) string {
		return "{name: " + name + ", chart: db, repo: '" + repository + "', version: '" + version + "'}"
	}
	p.publish("1.0.0", "x")
	p.project(app("a", "${range}"), app("b", "${range}"))
	assert.NotContains(t, p.Run("outdated", "--exit-code", "-o", "json").Stdout, "locked")
	p.Run("lock")
	p.publish("1.0.1", "x")
	p.publish("1.1.0", "x")
	p.Run("lock", "--update", "-a", "a")
	p.gives("test", "1.0.1 x", "1.0.0 x")
	p.gives("staging", "1.1.0 x", "1.0.0 x")
	assert.Contains(t, p.Run("compare", "staging", "test").Stdout, "a: db 1.0.1 → 1.1.0")
	assert.Contains(t, p.Fail("lock", "-a", "c").Stderr, `unknown app "c"`)

	// The promoted version is the package that staging has, and not the one that was published since.
	p.publish("1.1.0", "again")
	p.project(app("a", "1.1.0"))
	assert.Regexp(t, "does not fit.*run deployer lock", p.Fail("render", "--offline", "-e", "test").Stderr)
	p.Run("lock")
	p.gives("test", "1.1.0 x")
	assert.Equal(t, 1, strings.Count(p.lockText(), "digest:"))

	for text, want := range map[Manifest]string{
		"format: 2\ncharts: {}": "needs a newer deployer",
		"":                      "deployer.lock is damaged",
		"<<<<<<< HEAD\n" + Manifest(p.lockText()):                    "deployer.lock is damaged",
		"{format: 1, charts: [{app: a, chart: db, version: 1.1.0}]}": "valid digest",
	} {
		p.File("deployer.lock", text)
		assert.Contains(t, p.Fail("render", "--offline", "-e", "test").Stderr, want)
	}
}

func TestLockNeedsOnlyTheVariablesThatChooseAChart(t *testing.T) {
	p := newPublisher(t)
	p.signingKey("ada")
	p.publish("1.0.0", "x", "--sign", "--key", "ada", "--keyring", "ada.secret")
	var requests atomic.Int32
	p.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: shop
environments:
  preview: {clusters: [{context: main}]}
apps:
  - {name: "db-${branch}", namespace: "${branch}", chart: db, repo: '%s', version: "${version}", set: {tag: "${tag}"}, verify: true, keyring: ada.gpg}
`, p.serve(countingRequests(&requests, p.folder()))))
	assert.Regexp(t, `deployer.yaml:\d+: unknown variable "version"`, p.Fail("lock").Stderr)
	p.Run("lock", "--var", "version=1.0.0")
	requests.Store(0)
	render := []string{"render", "--offline", "-e", "preview", "--var", "version=1.0.0", "--var", "branch=fix", "--var", "tag=1"}
	assert.Equal(t, []string{"1.0.0 x"}, published(p.Run(render...)))
	assert.Zero(t, requests.Load())
	p.signingKey("ada")
	assert.Contains(t, p.Fail(render...).Stderr, "fails verification")
}

func TestListAndStatusShowTheChart(t *testing.T) {
	p := newPublisher(t)
	p.publish("1.0.0", "x")
	p.project("{name: db, namespace: $NS, chart: db, repo: '" + p.serve(p.folder()) + "'}")
	p.Run("lock")
	p.publish("1.1.0", "x")
	e := withMainContext(p.Env)
	e.Run(deployProject...)
	assert.Equal(t, "((1.0.0 x))", e.Field("configmap/db", ".data.is"))
	for _, command := range [][]string{{"list", "-e", "test"}, {"status", "-e", "test"}, {"list", "-n", "$NS", "--context", "main"}, {"status", "-e", "test", "-a", "db"}, {"status", "-a", "db", "-n", "$NS", "--context", "main"}} {
		assert.Contains(t, e.Run(command...).Stdout, "db 1.0.0", command)
		assert.Contains(t, e.Run(append(command, "-o", "json")...).Stdout, `"chart": "db 1.0.0"`, command)
		assert.NotContains(t, e.Run(append(command, "--tty=false")...).Stdout, "1.0.0", command)
	}
}

const comparedChart = `
{{- $password := randAlphaNum 16 }}
{{- if .Values.extra }}{{ $password = randAlphaNum 16 }}{{ end }}
{{- $cert := genSelfSignedCert .Values.host nil nil 30 }}
apiVersion: v1
kind: Secret
metadata: {name: web, namespace: {{ .Release.Namespace }}}
stringData:
  generated: {{ $password }}
  certificate: {{ $cert.Cert | quote }}
  same: also-not-shown
  given: {{ .Values.token }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      annotations: {roll: {{ randAlphaNum 5 | quote }}, at: {{ now | unixEpoch | quote }}, sum: {{ sha256sum $password | quote }}}
    spec:
      initContainers: [{name: setup, image: busybox}]
      containers:
        - name: web
          image: web:{{ .Values.tag }}
          env: [{name: DSN, value: "{{ .Values.level }} {{ $password }}"}, {name: TOKEN, value: {{ .Values.token }}}]
`

func TestCompareEnvironments(t *testing.T) {
	cache := t.TempDir()
	p := newPublisher(t)
	e := p.WithEnv("XDG_CACHE_HOME="+cache, "KUBECONFIG="+filepath.Join(p.Dir, "absent"))
	p.publish("1.0.0", "x")
	e.File("tools.yaml", "{apiVersion: example.com/v1, kind: Pool, metadata: {name: a}, spec: {image: pool:1, selector: {matchLabels: {image: none}}}}")
	e.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: shop
vars: {tag: 1, token: hunter2-production, level: info, extra: false}
environments:
  staging: {vars: {tag: 2, token: hunter2-staging, level: debug}, clusters: [{context: dev}]}
  copy: {vars: {extra: true}, clusters: [{context: dev}]}
  production: {clusters: [{context: europe}, {context: asia}]}
apps:
  - {name: db, chart: db, repo: '%s'}
  - name: web
    needs: [db]
    namespace: ${environment}
    chart: %s
    set: {tag: "${tag}", token: "${token}", level: "${level}", extra: "${extra}", host: "${environment}"}
  - {name: tools, files: [tools.yaml], environments: [staging]}
`, p.serve(p.folder()), e.Chart(comparedChart)))
	assert.Contains(t, e.Run("compare", "copy", "production", "--exit-code").Stdout, "No differences")

	text := e.Try("compare", "staging", "production", "--exit-code")
	assert.Equal(t, 2, text.Code)
	assert.Regexp(t, `(?s)Images\n  web: web:1 → web:2\n.*App 'web' on europe, asia.*DSN.*info.*debug.*data.given.*App 'tools'.*only in staging`, text.Stdout)
	assert.NotRegexp(t, `hunter|aHVudGVy|generated|certificate|same|annotations|'db'`, text.Stdout)

	var document struct {
		Apps []struct {
			App, OnlyIn string
			Contexts    []string
		}
	}
	output := e.Run("compare", "production", "staging", "-a", "tools", "-o", "json").Stdout
	require.NoError(t, json.Unmarshal([]byte(output), &document))
	require.Len(t, document.Apps, 1)
	assert.Equal(t, "staging", document.Apps[0].OnlyIn)
	assert.Contains(t, e.Fail("compare", "staging", "prod").Stderr, `unknown environment "prod"`)
	assert.Contains(t, e.Fail("compare", "staging").Stderr, "two environments")
	assert.Empty(t, must(os.ReadDir(cache)))

	assert.Equal(t, "busybox\npool:1\nweb:2\n", e.Run("render", "--offline", "-e", "staging", "-o", "images").Stdout)
	assert.Equal(t, "pool:1\n", e.Run("render", "--offline", "-f", "tools.yaml", "-o", "images").Stdout)
}

func TestCompareShowsOnlyWhetherSecretsDiffer(t *testing.T) {
	key := sopstest.NewKey(t)
	e := NewSSA(t).WithEnv(sopstest.KeyVariable + "=" + key.Private)
	e.File("staging.yaml", Manifest(key.Encrypt("staging.yaml", "{pin: k7q, shared: z9x, half: plainly}", "--unencrypted-regex", "^half$")))
	e.File("production.yaml", Manifest(key.Encrypt("production.yaml", "{pin: w4j, shared: z9x, half: v3y}")))
	e.File("deployer.yaml", YAML(`
apiVersion: deployer/v1
kind: Project
name: shop
environments:
  staging: {varsFiles: [staging.yaml], clusters: [{context: dev}]}
  production: {varsFiles: [production.yaml], clusters: [{context: europe}]}
apps:
  - {name: web, chart: %s, set: {pin: "${pin}", shared: "${shared}", half: "${half}", stage: "${environment}"}}
`, e.Chart(`
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  pin: {{ .Values.pin }}
  hash: {{ sha256sum .Values.pin | quote }}
  equal: {{ .Values.shared }}
  half: {{ .Values.half }}
  mixed: {{ .Values.stage }} {{ .Values.shared }} {{ randAlpha 12 }}
`)))
	for _, args := range [][]string{{"compare", "staging", "production"}, {"compare", "production", "staging", "-o", "json"}} {
		output := e.Run(args...).Stdout
		assert.Regexp(t, `(?s)data.half.*data.hash.*data.mixed.*data.pin`, output)
		assert.NotRegexp(t, `k7q|w4j|z9x|v3y|[0-9a-f]{16}|(production|staging) \S+ [A-Za-z]{12}\b|data.equal`, output)
	}
}

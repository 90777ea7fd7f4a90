package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestInputComesFromFilesFoldersStdinAndURLs(t *testing.T) {
	e := New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/app.yaml" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, ConfigMap("from-url"))
	}))
	defer server.Close()
	e.File("dir/deep/er/a.yml", ConfigMap("from-folder"))
	e.File("dir/b.json", `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "from-list"}}]}`)
	e.File("dir/README.md", "not: [a manifest")
	e.File("roles.txt", "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleList\nitems:\n- metadata: {name: typed}\n")

	e.WithStdin(ConfigMap("from-stdin")).Run("deploy", "-a", e.App, "-y", "-f", "dir", "-f", "roles.txt", "-f", "-", "-f", server.URL+"/app.yaml")
	assert.Equal(t, []string{"from-folder", "from-list", "from-stdin", "from-url"}, e.Names("configmap", "kapp.k14s.io/app"))
	assert.True(t, e.Exists("role/typed"))

	failed := e.Fail("deploy", "-a", e.App, "-y", "-f", "dir", "-f", server.URL+"/gone.yaml")
	assert.Contains(t, failed.Stderr, "404")
	assert.True(t, e.Exists("configmap/from-url"))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	e := New(t)
	const clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    tier: web\ndata:\n  text: |\n    grüß\n    dich\n  tier: web\n"
	e.Deploy(clean)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)

	for name, content := range map[string]string{
		"bom/a.yaml":        "\ufeff" + clean,
		"powershell/a.yaml": utf16,
		"crlf/a.yaml":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"upper/A.YAML":      clean,
		"separators/a.yaml": "---\n# nothing\n--- # Source: chart\n" + clean + "---\n---\n",
		"anchors/a.yaml":    strings.Replace(strings.Replace(clean, "labels:", "labels: &tier", 1), "dich\n  tier: web", "dich\n  <<: *tier", 1),
		"exported/a.yaml":   e.Kubectl("get", "configmap", "-l", "tier=web", "-o", "yaml", "--show-managed-fields").Stdout,
	} {
		e.File(name, Manifest(content))
		assert.Equal(t, 0, e.Try("diff", "-a", e.App, "-f", filepath.Dir(name), "--exit-code").Code, name)
	}
	require.NoError(t, os.Mkdir(filepath.Join(e.Dir, "links"), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(e.Dir, "upper"), filepath.Join(e.Dir, "links", "to-folder")))
	e.Run("diff", "-a", e.App, "-f", "links", "--exit-code")
}

func TestExportedWorkloadsDeployUnchanged(t *testing.T) {
	e := New(t)
	e.Deploy(Deployment("web", "web:1") + Service("web") + Job("once", "once:1") + Secret("key", "a", "b"))
	pods := e.Names("pod")
	exported := Manifest(e.Kubectl("get", "deployment/web", "service/web", "job/once", "secret/key", "-o", "yaml").Stdout)

	e.NoDiff(exported)
	e.Deploy(exported)
	assert.Equal(t, pods, e.Names("pod"))

	// The same file brings the app back once its objects are gone.
	e.Delete()
	e.Deploy(exported)
	e.NoDiff(exported)
}

const mistakes = `apiVersion: v1
kind: ConfigMap
metadata: {name: sound}
---
apiVersion: v1
kind: Service
metadata: {name: misspelt}
spec:
  ports: [{port: 80}]
  selecter: {app: web}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: repeated}
data:
  a: "1"
  a: "2"
---
apiVersion: v1
kind: Service
metadata: {name: mistyped}
spec:
  ports:
    - port: eighty
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unrendered}
data:
  a: {{ .Values.a }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sound}
data: {a: b}
---
apiVersion: v1
kind: ConfigMapp
metadata: {name: unknown}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: annotated
  annotations:
    deployer/yild-fields: .data
`

func TestMistakesAreReportedAtOnceWithTheirLines(t *testing.T) {
	e := New(t)
	e.File("app.yml", mistakes)
	modes := [][]string{{}}
	if !SSA {
		modes = append(modes, []string{"--diff-against-last-applied=false"})
	}
	for _, flags := range modes {
		var failed Result
		requests := e.Record(func() { failed = e.Fail(append([]string{"deploy", "-a", e.App, "-f", "app.yml", "-y"}, flags...)...) })
		assert.Empty(t, requests.Writes())
		for _, want := range []string{
			`app.yml:10: .*selecter`, `app.yml:17: .*repeated`, `app.yml:24: .*port`, `app.yml:30: .*template`,
			`multiple times with different content \(app.yml:1 and app.yml:32\)`, `app.yml:38: .*ConfigMapp`, `app.yml:46: .*yild-fields`,
		} {
			assert.Regexp(t, want, failed.Stderr)
		}
	}
}

func TestEachMistakeOfAnObjectHasItsLine(t *testing.T) {
	e := New(t)
	failed := e.DeployFails(`apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: "2"
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        imagee: web:1
        comand: [run]
        env:
        - {name: A, value: fine}
        - {name: B, value: 31337}
        ports:
        - containerPort: "80"
`)
	assert.Regexp(t, `(?s):5: .*replicas must be a number\n.*:12: .*unknown field \S+imagee\n.*:13: .*comand\n.*:16: .*value must be a string\n.*:18: .*containerPort must be a number`, failed.Stderr)
	assert.NotContains(t, failed.Stderr, "31337")
}

func TestMisspeltMetadataIsRefusedInAnUpdate(t *testing.T) {
	e := New(t)
	const labelled = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  %s: {team: blue}\n"
	e.Deploy(Manifest(fmt.Sprintf(labelled, "labels")))
	assert.Regexp(t, `:5: .*unknown field \S+lables`, e.DeployFails(Manifest(fmt.Sprintf(labelled, "lables"))).Stderr)
	assert.Equal(t, "blue", e.Field("configmap/a", ".metadata.labels.team"))
}

func TestKappWarnsOfWhatItLetPass(t *testing.T) {
	e := NewPlain(t).AsKapp()
	result := e.Deploy(Service("web").With("spec: {selecter: {app: web}}") + ConfigMap("twice") + ConfigMap("twice") +
		ConfigMap("annotated").Annotate("deployer/yild-fields", ".data") +
		"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: repeated}\ndata:\n  a: first\n  a: last\n")
	for _, want := range []string{"selecter", "multiple times", "yild-fields", "repeated"} {
		assert.Regexp(t, "Warning: .*"+want, result.Stdout)
	}
	assert.Equal(t, "last", e.Field("configmap/repeated", ".data.a"))
	assert.True(t, e.Exists("service/web"))
}

func TestAliasBombIsRefused(t *testing.T) {
	e := New(t)
	bomb := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bomb}\nl0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level < 12; level++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d, ", level-1), 9))
	}
	e.File("bomb.yml", Manifest(bomb))
	assert.Regexp(t, `bomb.yml:\d+: aliases expand to more than the limit`, e.Fail("deploy", "-a", e.App, "-f", "bomb.yml", "-y").Stderr)
	assert.Empty(t, e.Names("configmap"))
}

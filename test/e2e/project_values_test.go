package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

func TestSecretVariablesStayMaskedWhereverTheyGo(t *testing.T) {
	key := sopstest.NewKey(t)
	e := withMainContext(NewSSA(t)).WithEnv(sopstest.KeyVariable + "=" + key.Private)
	e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {{ toJson .Values }} }`)
	e.File("secrets.yaml", Manifest(key.Encrypt("secrets.yaml", "password: correct-horse\npin: k7q\ncode: z9x\nunused: another-teams-secret")))
	e.File("token.txt", "token-from-a-file")
	e.File("values.yaml.gotmpl", `
cut: {{ .Values.password | upper | trunc 5 }}
settings: |
  host = public.example.com
  password = {{ .Values.password }}
token: ref+file://token.txt`)
	e.File("deployer.yaml", `apiVersion: deployer/v1
kind: Project
name: p-$ID
environments: {test: {varsFiles: [secrets.yaml], clusters: [{context: main}]}}
apps:
  - name: app
    releaseName: settings
    namespace: $NS
    chart: ./chart
    values: [values.yaml.gotmpl, {inline: {url: "https://user:${pin}@db"}}]
    patches: [{patch: '[{op: add, path: /data/code, value: "${code}"}]', target: {kind: ConfigMap}}]`)
	for _, command := range [][]string{
		{"values", "-a", "app"}, {"values", "-a", "app", "--explain"}, {"render", "--offline", "--kube-version", "1.30.0"}, {"diff", "-c"}, {"deploy", "-y", "-c"},
		{"get", "values", "-a", "app"}, {"get", "manifest", "-a", "app"},
	} {
		output := e.Run(append(command, "-e", "test")...).Output()
		require.Contains(t, output, "value not shown", command)
		require.NotRegexp(t, "correct-horse|CORRE|k7q|z9x|token-from", output, command)
	}
	require.Contains(t, e.Run("render", "-e", "test").Stdout, "host = public.example.com")
	require.Equal(t, map[string]any{
		"cut": "CORRE", "settings": "host = public.example.com\npassword = correct-horse\n", "token": "token-from-a-file", "url": "https://user:k7q@db", "code": "z9x",
	}, e.Get("configmap/settings").Object["data"])
	require.Empty(t, e.Record(func() { e.Run(deployProject...) }).Writes())
}

func TestAnAppThatIsNotEnabledIsDeleted(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.File("db.yaml", ConfigMap("db1"))
	e.File("web.yaml", ConfigMap("web1"))
	writeProject(e, `db, enabled: "${db}"`, "web, needs: [db], labels: {tier: front}")
	e.Run(deployProjectWith("--var", "db=true")...)
	require.Contains(t, e.Fail(deployProject...).Stderr, `unknown variable "db"`)
	e.Run(deployProjectWith("--var", "db=false", "-l", "tier=front")...)
	require.True(t, e.Exists("configmap/db1"), "a narrowed run deletes no app")
	e.Run(deployProjectWith("--var", "db=false")...)
	require.Equal(t, []string{"web1"}, e.Names("configmap", "kapp.k14s.io/app"))
}

func TestFailAfterInTheProjectFile(t *testing.T) {
	e := withMainContext(NewSSA(t))
	e.File("web.yaml", Deployment("web", "nginx").With("spec: {template: {spec: {nodeSelector: {zone: nowhere}}}}"))
	writeProject(e, "web, failAfter: 1ms")
	require.Contains(t, e.Fail(deployProject...).Output(), "Gave up after 1ms")
}

func TestEncryptedFilesAreDecryptedSideBySide(t *testing.T) {
	t.Parallel()
	for name, apps := range map[string][]string{
		"of one app":                   {"a, chart: chart, values: [1.yaml, 2.yaml]"},
		"of apps that need each other": {"a, chart: chart, values: [1.yaml]", "b, chart: chart, values: [2.yaml], needs: [a]"},
		"of variables":                 {"a, chart: chart, varsFiles: [1.yaml]", "b, chart: chart, varsFiles: [2.yaml]"},
	} {
		t.Run(name, func(t *testing.T) {
			e, key := withMainContext(NewSSA(t)), sopstest.NewKey(t)
			e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}}`)
			e.File("1.yaml", Manifest(key.Encrypt("1.yaml", "one: first-password\n")))
			e.File("2.yaml", Manifest(key.Encrypt("2.yaml", "two: second-password\n")))
			// This sops goes on only once the other one has started too.
			e.File("bin/sops", Manifest(`#!/bin/sh
echo >> started
for i in $(seq 600); do [ $(wc -l < started) -eq 2 ] && exec '`+must(exec.LookPath("sops"))+`' "$@"; sleep 0.1; done
exit 1`))
			require.NoError(t, os.Chmod(filepath.Join(e.Dir, "bin/sops"), 0o700))
			writeProject(e, apps...)
			path := "PATH=" + filepath.Join(e.Dir, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
			assert.Contains(t, e.WithEnv(path, sopstest.KeyVariable+"="+key.Private).Run(deployProject...).Stdout, "configmap/a")
		})
	}
}

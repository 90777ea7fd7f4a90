package e2e

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

func TestDecryptedValuesReachNoOutput(t *testing.T) {
	e := NewPlain(t)
	key := sopstest.NewKey(t)
	withKey := e.WithEnv(sopstest.KeyVariable + "=" + key.Private)
	chart := e.Chart(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {
  url: "postgres://shop:{{ .Values.password | urlquery }}@db", encoded: "{{ printf "shop:%s" .Values.password | b64enc }}", open: readable}}`)
	passwords := []string{"first/pass word", "second/pass word"}
	input := func(password string) []string {
		values := e.File("values.yaml", Manifest(key.Encrypt("values.yaml", "password: "+password)))
		file := e.File("plain.yaml", Manifest(key.Encrypt("plain.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: encrypted-whole}, data: {pin: '9731x'}}")))
		return []string{"--chart", chart, "--values", values, "-f", file}
	}
	var output string
	run := func(e *Env, flags []string, args ...string) {
		output += e.Run(append(append(args, "-a", e.App), flags...)...).Output()
	}

	first := input(passwords[0])
	assert.Contains(t, e.Fail(append([]string{"diff", "-a", e.App}, first...)...).Stderr, "no key that opens it")
	run(withKey, first, "deploy", "-y", "-c")
	require.Contains(t, e.Field("configmap/settings", ".data.url"), url.QueryEscape(passwords[0]))
	second := input(passwords[1])
	run(withKey, second, "diff", "-c", "--out", "app.plan", "--encrypt-to", key.Public)
	run(withKey, second, "diff", "-c", "-o", "json")
	run(withKey, second, "diff", "-c", "-o", "markdown")
	run(withKey, second, "render")

	// None of these lets sops find the key.
	saved := []string{"--plan", "app.plan", "--identity", e.File("key", Manifest(key.Private)), "-c"}
	run(e, saved, "diff")
	run(e, saved, "deploy", "-y")
	e.Patch("somebody", "configmap/settings", "data: {url: edited}")
	for _, args := range [][]string{
		{"diff", "-c", "--ssa-force"}, {"inspect", "--raw"}, {"config-map", "list", "--values"}, {"history", "--revision", "2"}, {"get", "values"}, {"get", "manifest", "--revision", "1"},
		{"rollback", "-y", "-c", "--ssa-force", "--json"},
	} {
		run(e, nil, args...)
	}
	// Nor does an app that takes the objects over, or a selector that finds them.
	run(e.WithApp("other"), nil, "diff", "-c", "--adopt-from", e.App, "-f", e.File("other.yaml", ConfigMap("settings")))
	run(e.WithApp("label:kapp.k14s.io/app="+e.Field("configmap/settings", `.metadata.labels.kapp\.k14s\.io/app`)), nil, "inspect", "--raw")
	run(e, nil, "delete", "-y", "-c")

	assert.Contains(t, output, "readable")
	assert.Contains(t, output, "encrypted-whole")
	assert.NotContains(t, output, "9731x")
	for _, password := range passwords {
		for _, form := range []string{password, url.QueryEscape(password), base64.StdEncoding.EncodeToString([]byte("shop:" + password))} {
			assert.NotContains(t, output, form)
		}
	}
}

func TestFailedHookShowsItsLogWithoutSecrets(t *testing.T) {
	e := NewPlain(t)
	key := sopstest.NewKey(t)
	chart := e.Chart(Job("migrate", "job:1").helmHook("pre-install", "", "hook-failed").Pods(Failed) + ConfigMap("a", "password", "{{ .Values.password }}"))
	require.NoError(t, os.WriteFile(filepath.Join(chart, "values.yaml"), []byte(key.Encrypt("values.yaml", "password: top-secret")), 0o600))
	logging := e.Proxy(func(c *Call) {
		if strings.HasSuffix(c.URL.Path, "/log") && e.Exists("job/migrate") {
			answerLog(c, "cannot log in with top-secret\n"+strings.Repeat("a frame of the stack\n", 50))
		}
	})
	failure := logging.WithEnv(sopstest.KeyVariable+"="+key.Private).Fail("deploy", "-a", e.App, "--chart", chart, "-y", "-c")
	assert.Contains(t, failure.Stderr, "cannot log in with <value not shown>")
	assert.NotContains(t, failure.Output(), "top-secret")
	assert.NotContains(t, failure.Output(), "ENC[")
	assert.Empty(t, e.Names("job"))
}

package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

// podWithEnv is a Deployment whose container has these variables, in YAML's flow style.
func podWithEnv(env string) Manifest {
	return Manifest(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "postgres:16", env: [` + env + `]}]}
`)
}

// shownLater returns what the commands that have no input print of an app.
func shownLater(e *Env) (output string) {
	for _, args := range [][]string{{"get", "manifest"}, {"get", "notes"}, {"history", "--revision", "1"}, {"inspect", "--raw"}, {"diff", "-c", "--ssa-force"}} {
		output += e.Run(append(args, "-a", e.App)...).Output()
	}
	return output
}

func TestShortCutAndHashedValuesAreMasked(t *testing.T) {
	e := NewSSA(t)
	key := sopstest.NewKey(t)
	e.Create("admin", Secret("db", "pin", "x731", "login", "postgres"))
	chart := e.Chart(`{{ $db := (lookup "v1" "Secret" .Release.Namespace "db").data }}
` + podWithEnv(`{name: A, value: "{{ .Values.password }}"}, {name: B, value: "{{ sha256sum .Values.password }}"},
      {name: C, value: "{{ b64dec $db.pin }}"}, {name: D, value: "{{ b64dec $db.login }}"}, {name: E, value: readable}`))
	e.File("chart/templates/NOTES.txt", "Log in with {{ trunc 5 .Values.password }}")
	deploy := chartArgs(e, chart, "-c", "--values", e.File("v.yaml", Manifest(key.Encrypt("v.yaml", "password: hunter2"))))
	withKey := e.WithEnv(sopstest.KeyVariable + "=" + key.Private)
	secret := fmt.Sprintf(`hunte|x731|value: postgres|by-hand|%x`, sha256.Sum256([]byte("hunter2")))

	first := withKey.Run(deploy...).Output()
	require.Equal(t, "hunter2", e.Field("deployment/web", ".spec.template.spec.containers[0].env[0].value"))
	requireNoWrite(t, withKey, deploy...)
	later := shownLater(e)
	for _, shown := range []string{first, later} {
		assert.NotRegexp(t, secret, shown)
		assert.Contains(t, shown, "image: postgres:16")
		assert.Contains(t, shown, "readable")
	}

	e.Kubectl("set", "env", "deployment/web", "A=by-hand")
	assert.NotRegexp(t, secret, e.Run("diff", "-a", e.App, "-c", "--ssa-force").Output())
	reader := e.Restricted(Rule{Verbs: "get list", Resources: "configmaps deployments replicasets pods"})
	assert.NotRegexp(t, secret, reader.Run("inspect", "-a", e.App, "--raw").Output())
}

func TestWhatHelmGeneratedIsMaskedRightAfterImport(t *testing.T) {
	e := NewSSA(t).Plain()
	e.Helm("install", e.App, e.Chart(`{{ $password := randAlphaNum 16 }}{{ $pin := randAlpha 7 }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ $password }}", pin: "{{ $pin }}", login: postgres}}
`+podWithEnv(`{name: A, value: "{{ $password }}"}, {name: B, value: "{{ $pin }}"}, {name: C, value: "{{ randAlphaNum 12 }}"}`)))
	shown := e.Run("import", "-a", e.App, "-y", "-c").Output() + shownLater(e)
	for i := range 3 {
		assert.NotContains(t, shown, e.Field("deployment/web", fmt.Sprintf(".spec.template.spec.containers[0].env[%d].value", i)))
	}
	assert.Contains(t, shown, "image: postgres:16")
}

func TestWhatHelmGeneratedInArgsOrASubchartIsMaskedAfterImport(t *testing.T) {
	e := NewSSA(t).Plain()
	chart := e.Chart(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web, args: [--verbose, "--pin={{ randNumeric 9 }}"]}]}}`)
	e.File("chart/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
	e.File("chart/charts/db/templates/c.yaml", ConfigMap("db", "settings", "user=ada password={{ randAlphaNum 64 }}"))
	e.File("chart/charts/db/templates/short.yaml", ConfigMap("short", "pin", "Z{{ randAlpha 6 }}", "id", "id={{ randNumeric 11 }}"))
	e.Helm("install", e.App, chart)
	shown := e.Run("import", "-a", e.App, "-y", "-c").Output() + shownLater(e)
	assert.NotContains(t, shown, e.Field("pod/web", ".spec.containers[0].args[1]"))
	assert.NotContains(t, shown, strings.TrimPrefix(e.Field("configmap/db", ".data.settings"), "user=ada password="))
	assert.NotContains(t, shown, e.Field("configmap/short", ".data.pin"))
	assert.NotContains(t, shown, strings.TrimPrefix(e.Field("configmap/short", ".data.id"), "id="))
	assert.Contains(t, shown, "--verbose")
	assert.Contains(t, shown, "user=ada")
}

func TestMaskedOutputCannotBeDeployed(t *testing.T) {
	e := NewSSA(t)
	key := sopstest.NewKey(t)
	input := podWithEnv(`{name: A, value: "db://me:top-secret@db"}`) + ConfigMap("settings", "password", "top-secret") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: top-secret}}\n"
	file := e.File("in.yaml", Manifest(key.Encrypt("in.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {a: top-secret}}", "--encrypted-regex", "^stringData$")))
	masked := e.WithEnv(sopstest.KeyVariable+"="+key.Private).Run("render", "-a", e.App, "-f", file, "-f", e.File("plain.yaml", input)).Stdout

	refusal := e.WithStdin(Manifest(masked)).Fail("deploy", "-a", e.App, "-f", "-", "-y").Stderr
	for _, field := range []string{".data.password", ".stringData.password", ".env[0].value"} {
		assert.Contains(t, refusal, field+" is a mask")
	}
	for _, how := range []string{"--validate=false", "--server-side"} {
		assert.Contains(t, e.start("kubectl", []string{"apply", how, "-f", e.File("masked.yaml", Manifest(masked))}).Wait().Stderr, "--diff-mask=false")
	}
	assert.Empty(t, e.Names("secret"))
	assert.Empty(t, e.Names("deployment"))
	assert.False(t, e.Exists("configmap/settings"))
}

func TestNeitherAMaskNorCiphertextArrivesThroughAGenerator(t *testing.T) {
	e := NewSSA(t)
	const ciphertext = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"
	e.File("k/kustomization.yaml", "secretGenerator: [{name: db, envs: [db.env]}]")
	for value, want := range map[string]string{"<-- value not shown (#1)": "is a mask", ciphertext: "is still encrypted"} {
		e.File("k/db.env", Manifest("PASSWORD="+value))
		assert.Contains(t, e.Fail("deploy", "-a", e.App, "-k", "k", "-y").Stderr, ".data.PASSWORD "+want)
		encoded := Manifest("{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {a: " + base64.StdEncoding.EncodeToString([]byte(value)) + "}}")
		assert.Contains(t, e.DeployFails(encoded).Stderr, ".data.a "+want)
	}
	assert.Empty(t, e.Names("secret"))
}

func TestAPlanWithSecretValuesIsSavedOnlyEncrypted(t *testing.T) {
	e := NewSSA(t)
	key := sopstest.NewKey(t)
	e = e.WithEnv(sopstest.KeyVariable + "=" + key.Private)
	e.Create("admin", Secret("db", "pin", "731"))
	refused := func(args ...string) {
		t.Helper()
		assert.Contains(t, e.Fail(append([]string{"diff", "--out", "plan"}, args...)...).Stderr, "--encrypt-to")
		assert.Contains(t, e.Fail("diff", "--plan", "plan").Stderr, "no such file")
	}
	refused("-a", e.App, "-f", e.File("in.yaml", Manifest(key.Encrypt("in.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: b}}"))))
	for _, value := range []string{`{{ randAlpha 4 | b64enc }}`, `{{ (lookup "v1" "Secret" .Release.Namespace "db").data.pin }}`} {
		refused("-a", e.App, "--chart", e.Chart(Manifest("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: "+value)))
	}
	e = withMainContext(e).Plain()
	e.File("deployer.yaml", Manifest("{apiVersion: deployer/v1, kind: Project, name: "+e.App+
		", environments: {test: {clusters: [{context: main}]}}, apps: [{name: a, namespace: "+e.NS+", files: [in.yaml]}]}"))
	refused("-e", "test")

	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	e.Run("diff", "-e", "test", "--out", "plan", "--encrypt-to", identity.Recipient().String())
	e.Run("deploy", "--plan", "plan", "--identity", e.File("key", Manifest(identity.String())), "-y")
	assert.True(t, e.Exists("secret/a"))
}

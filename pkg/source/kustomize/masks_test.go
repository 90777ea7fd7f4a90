package kustomize

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/resources"
)

func masked(objects []*resources.Object, values []redact.Value) (all string) {
	for _, o := range objects {
		if o.GetKind() != "Secret" {
			text, _ := json.Marshal(redact.New(values).Object(o, redact.Placeholders{}).Object)
			all += string(text)
		}
	}
	return all
}

func TestWhatDependsOnADecryptedValueIsMasked(t *testing.T) {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	const operations = "- {op: add, path: /metadata/annotations, value: {pin: 97x1}}"
	inFolder(t, map[string]string{
		"kustomization.yaml": `resources: [web.yaml, secret.yaml]
configMapGenerator: [{name: settings, files: [app.yaml]}]
replacements:
- source: {kind: Secret, fieldPath: stringData.login, options: {delimiter: ":", index: 1}}
  targets: [{select: {kind: Deployment}, fieldPaths: [metadata.annotations.pin], options: {create: true}}]`,
		"web.yaml":    web,
		"secret.yaml": key.Encrypt("a.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {login: 'somebody:97x1'}}"),
		"app.yaml":    key.Encrypt("a.yaml", "pin: 55y5\nsize_unencrypted: large"),
	})
	objects, values, err := build(t.Context(), ".")
	require.NoError(t, err)
	shown := masked(objects, values)
	require.NotRegexp(t, "97x1|55y5", shown)
	require.Regexp(t, `size_unencrypted: large.*"name":"settings-\w+"}}\],"image":"web"`, shown)

	objects, err = resources.Parse("web.yaml", []byte(web))
	require.NoError(t, err)
	patch := Patch{Patch: key.Encrypt("a.yaml.enc", operations), Target: &types.Selector{}}
	objects, values, err = patchSet{List: []Patch{patch}}.apply(t.Context(), objects)
	require.NoError(t, err)
	require.Equal(t, "97x1", objects[0].GetAnnotations()["pin"])
	require.NotContains(t, masked(objects, values), "97x1")
	require.Contains(t, masked(objects, values), `"image":"web"`)
}

func TestErrorsDoNotQuoteASecret(t *testing.T) {
	const fromFile, secret = "secretGenerator: [{name: db, envs: [file]}]", "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}"
	for _, c := range []struct{ kustomization, file, want string }{
		{"secretGenerator: [{name: db, literals: [a=hunter2, hunter2]}]", "", "kustomization.yaml: literal 2 of the secretGenerator db is not KEY=VALUE"},
		{fromFile, "A=1\nB=hunter2\xff", "file: line 2 is not UTF-8"},
		{fromFile, "A=1\nB: hunter2", "file: line 2 is not KEY=VALUE"},
		{fromFile, "hunter2\nhunter2", "file: line 2 repeats a key"},
		{"generators: [file]", "{apiVersion: builtin, kind: SecretGenerator, metadata: {name: db}, literals: [hunter2]}", "literal sources"},
		{"resources: [file]", secret + "}", "missing metadata.name"},
		{"patches: [{path: file}]", secret + "}", "unable to parse"},
		{"patches: [{patch: '" + secret + "}'}]", "", "unable to parse"},
		{"patches: [{patch: '" + secret + ", metadata: {name: db}}'}]", "", "no matches"},
	} {
		inFolder(t, map[string]string{"kustomization.yaml": c.kustomization, "file": c.file})
		_, _, err := build(t.Context(), ".")
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAValueThatStaysInItsSecretNeedsNoSecondBuild(t *testing.T) {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	inFolder(t, map[string]string{"kustomization.yaml": "secretGenerator: [{name: db, envs: [db.env]}]", "db.env": key.Encrypt("db.env", "PIN=731")})
	_, values, err := build(t.Context(), ".")
	require.NoError(t, err)
	require.Equal(t, []redact.Value{{Text: "731", Field: redact.Field{Path: ".data.PIN"}}}, values)
}

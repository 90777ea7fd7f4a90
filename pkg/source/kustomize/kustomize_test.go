package kustomize

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/resources"
)

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}, {name: proxy, image: proxy}]}}}
`

// inFolder moves the test into a new folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for path, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

func parse(t *testing.T, text string) []*resources.Object {
	objects, err := resources.Parse("input", []byte(text))
	require.NoError(t, err)
	return objects
}

func contents(objects []*resources.Object) (all []map[string]any) {
	for _, o := range objects {
		all = append(all, o.Object)
	}
	return all
}

func TestBuildIsKubectls(t *testing.T) {
	inFolder(t, map[string]string{
		"base/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=1]}]",
		"base/web.yaml":           "{apiVersion: v1, kind: Service, metadata: {name: web}}\n---\n" + web,
		"live/kustomization.yaml": "\ufeffresources: [../base]\r\nnamePrefix: live-\r\nnamespace: shop\r\nimages: [{name: web, newTag: '2'}]\r\nreplicas: [{name: web, count: 0}]",
	})
	want, err := exec.Command("kubectl", "kustomize", "live").Output()
	require.NoError(t, err)
	objects, values, err := build(t.Context(), "live")
	require.NoError(t, err)
	require.Empty(t, values)
	require.Equal(t, contents(parse(t, string(want))), contents(objects))
	require.Equal(t, "base/kustomization.yaml:1", objects[0].Source.String())
	require.Equal(t, "base/web.yaml:6", objects[2].At("spec").Source.String())
}

func TestCopiedAnnotationsAreKubectls(t *testing.T) {
	for name, copies := range map[string]string{
		"replacement": "replacements: [{source: {kind: Deployment, fieldPath: metadata.annotations}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.metadata.annotations], options: {create: true}}]}]",
		"patch":       `patches: [{target: {kind: Deployment}, patch: '- {op: copy, from: /metadata, path: /spec/template/metadata}'}]`,
	} {
		inFolder(t, map[string]string{
			"base/kustomization.yaml": "resources: [web.yaml]\n" + copies,
			"base/web.yaml":           strings.Replace(web, "{name: web}", "{name: web, annotations: {team: shop}}", 1),
			"kustomization.yaml":      "resources: [base]",
		})
		want, err := exec.Command("kubectl", "kustomize", ".").Output()
		require.NoError(t, err)
		objects, _, err := build(t.Context(), ".")
		require.NoError(t, err)
		require.Equal(t, contents(parse(t, string(want))), contents(objects), name)
		require.Equal(t, "base/web.yaml:1", objects[0].Source.String(), name)
	}
}

func TestBuildDecrypts(t *testing.T) {
	key := sopstest.NewKey(t)
	inFolder(t, map[string]string{
		"kustomization.yaml": "namePrefix: a-\nresources: [pin.yaml]\nconfigMapGenerator: [{name: db, envs: [db.env], options: {disableNameSuffixHash: true}}]",
		"pin.yaml":           key.Encrypt("pin.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: pin}, data: {pin: '12'}}"),
		"db.env":             key.Encrypt("db.env", "PASSWORD=top-secret\nUSER=me"),
	})
	_, _, err := build(t.Context(), ".")
	require.ErrorContains(t, err, "pin.yaml: it is encrypted with SOPS, and no key")

	t.Setenv(sopstest.KeyVariable, key.Private)
	objects, values, err := build(t.Context(), ".")
	require.NoError(t, err)
	require.Equal(t, map[string]any{"PASSWORD": "top-secret", "USER": "me"}, objects[0].Object["data"])
	require.Subset(t, values, []redact.Value{
		{Text: "12", Field: redact.Field{Kind: "ConfigMap", Name: "a-pin", Path: ".data.pin"}},
		{Text: "me", Field: redact.Field{Kind: "ConfigMap", Name: "a-db", Path: ".data.USER"}},
		{Text: "top-secret"},
	})
}

func TestBuildErrors(t *testing.T) {
	for problem, files := range map[string]map[string]string{
		"unable to find one of":   {"web.yaml": web},
		"is empty":                {"kustomization.yaml": ""},
		`unknown field "resorces`: {"kustomization.yaml": "resorces: []"},
		"gone.yaml":               {"kustomization.yaml": "resources: [gone.yaml]"},
		"web.yaml:7: invalid":     {"kustomization.yaml": "resources: [web.yaml]", "web.yaml": web + "---\na: 1\n b: 2\n"},
		"cycle detected":          {"kustomization.yaml": "resources: [.]"},
	} {
		inFolder(t, files)
		_, _, err := build(t.Context(), ".")
		require.ErrorContains(t, err, problem)
	}
}

func TestPatches(t *testing.T) {
	const job, other = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: hook}}\n", "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}}\n"
	inFolder(t, map[string]string{"suspend.yaml": "[{op: add, path: /spec, value: {suspend: true}}]"})
	for name, c := range map[string]struct{ input, patches, want, problem string }{
		"merge by key": {
			input:   web + job,
			patches: `[{patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {spec: {containers: [{name: web, $patch: delete}]}}}}"}]`,
			want:    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: proxy, image: proxy}]}}}}\n" + job,
		},
		"shared names": {
			input: web + job + job, patches: `[{path: suspend.yaml, target: {name: "ho.*", namespace: shop}}]`,
			want: web + "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: hook}, spec: {suspend: true}}\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: hook}, spec: {suspend: true}}",
		},
		"generated name": {
			input: other, patches: `[{patch: "{kind: Job, metadata: {name: any}, spec: {suspend: true}}", target: {kind: Job}}]`,
			want: "{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}, spec: {suspend: true}}",
		},
		"delete":         {input: web + job, patches: `[{patch: "{kind: Job, metadata: {name: any}, $patch: delete}", target: {kind: Job}}]`, want: web},
		"idle target":    {input: web, patches: `[{path: suspend.yaml, target: {kind: Job}}]`, want: web},
		"no such object": {input: web, patches: `[{patch: "{apiVersion: v1, kind: Pod, metadata: {name: web}}"}]`, problem: `patch 1: there is no Pod "web"`},
		"no target":      {input: web, patches: `[{path: suspend.yaml}]`, problem: "patch suspend.yaml: a JSON patch needs a target"},
		"no such field":  {input: web, patches: `[{patch: "[{op: remove, path: /a}]", target: {}}]`, problem: "input:1: deployment/web"},
	} {
		patches := patchSet{Namespace: "shop"}
		require.NoError(t, yaml.Unmarshal([]byte(c.patches), &patches.List))
		input := parse(t, c.input)
		patched, _, err := patches.apply(t.Context(), input)
		require.Equal(t, contents(parse(t, c.input)), contents(input), name)
		if c.problem != "" {
			require.ErrorContains(t, err, c.problem, name)
			continue
		}
		require.NoError(t, err, name)
		require.Equal(t, contents(parse(t, c.want)), contents(patched), name)
	}
}

package resources

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// configMap is four lines long.
func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func places(objects []*Object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, fmt.Sprintf("%s %s/%s line %d doc %d", o.GetAPIVersion(), o.GetKind(), o.GetName(), o.Source.Line, o.Source.Doc))
	}
	return all
}

func TestParseFindsObjects(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	tests := map[string]struct {
		text string
		want []string
	}{
		"nothing":    {"# only a comment\n---\n...\n---\nnull\n---\n{}\n", nil},
		"separators": {"# head\n---\n" + a + "--- # next\n---\n\n" + b + "...\n---", []string{"v1 ConfigMap/a line 3 doc 1", "v1 ConfigMap/b line 10 doc 2"}},
		"directive":  {"%YAML 1.1\n---\n" + a, []string{"v1 ConfigMap/a line 3 doc 1"}},
		"dashes in a value": {
			a + "data:\n  x: |\n    ---\n---y: z\n", []string{"v1 ConfigMap/a line 1 doc 1"},
		},
		"content after dashes": {a + "--- " + configMapJSON("b"), []string{"v1 ConfigMap/a line 1 doc 1", "v1 ConfigMap/b line 5 doc 2"}},
		"JSON stream": {
			configMapJSON("a") + "\n\n" + configMapJSON("b") + configMapJSON("c") + " # done\n",
			[]string{"v1 ConfigMap/a line 1 doc 1", "v1 ConfigMap/b line 3 doc 2", "v1 ConfigMap/c line 3 doc 3"},
		},
		"flow YAML": {"{apiVersion: v1, kind: Pod, metadata: {generateName: x-}}", []string{"v1 Pod/ line 1 doc 1"}},
		"nested lists": {
			"apiVersion: v1\nkind: List\nitems:\n- " + configMapJSON("a") + "\n- apiVersion: rbac.authorization.k8s.io/v1\n  kind: RoleList\n  items:\n  - metadata: {name: r}\n",
			[]string{"v1 ConfigMap/a line 4 doc 1", "rbac.authorization.k8s.io/v1 Role/r line 8 doc 1"},
		},
		"JSON list": {
			"{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n\t" + configMapJSON("a") + ",\n\t" + configMapJSON("b") + "\n]}",
			[]string{"v1 ConfigMap/a line 2 doc 1", "v1 ConfigMap/b line 3 doc 1"},
		},
		"empty lists":                {"apiVersion: v1\nkind: List\n---\napiVersion: v1\nkind: PodList\nitems:\n", nil},
		"custom resource with items": {"apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [{ip: x}]", []string{"x.io/v1 AllowList/a line 1 doc 1"}},
		"configs": {
			"apiVersion: kapp.k14s.io/v1alpha1\nkind: Config\n---\napiVersion: deployer/v1\nkind: Config\n",
			[]string{"kapp.k14s.io/v1alpha1 Config/ line 1 doc 1", "deployer/v1 Config/ line 4 doc 2"},
		},
		"braces in strings": {
			a + "data:\n  a: '{{ x }}'\n  b: is {{ x }}\n  c: |\n    {{ x }}\n", []string{"v1 ConfigMap/a line 1 doc 1"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			objects, err := Parse("f", []byte(test.text))
			require.NoError(t, err)
			assert.Equal(t, test.want, places(objects))
		})
	}
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	clean := configMap("a") + "data:\n  text: |\n    größe\n    two\n---\n" + configMapJSON("b") + "\n"
	want, err := Parse("f", []byte(clean))
	require.NoError(t, err)
	require.Len(t, want, 2)

	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	saved := map[string]string{"CRLF": windows, "BOM": "\ufeff" + clean}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		saved[name], err = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
		require.NoError(t, err)
	}
	for name, text := range saved {
		got, err := Parse("f", []byte(text))
		require.NoError(t, err, name)
		require.Equal(t, places(want), places(got), name)
		assert.Equal(t, want[0].Object, got[0].Object, name)
	}
}

func TestParseReportsMistakes(t *testing.T) {
	a := configMap("a")
	const desc = "configmap/a (v1) cluster: "
	tests := map[string]struct{ text, want string }{
		"indentation":    {a + "data:\n  a: b\n  c: d\n e: hunter2\n  f: g\n", "f:8: invalid YAML: did not find expected key"},
		"tab":            {a + "data:\n\ta: hunter2\n", "f:6: invalid YAML: found character that cannot start any token; indent with spaces, not tabs"},
		"fence":          {"```yaml\n" + a, "f:1: invalid YAML: found character that cannot start any token; remove the Markdown fence"},
		"no-break space": {"kind:\u00a0Pod\n" + a, "f:1: invalid YAML: mapping values are not allowed in this context; replace the no-break space with a plain one"},
		"open quote":     {a + "x: \"hunter2\ny: z\n", "f:5: invalid YAML: found unexpected end of stream"},
		"not text":       {a + "x: hunter2\xff\ny: z\n", "f:5: invalid YAML: invalid leading UTF-8 octet"},
		"unknown alias":  {a + "x: *hunter2\ny: z\n", `f:5: invalid YAML: an alias names no anchor of this document; quote a value that starts with "*"`},
		"after the end":  {a + "...\nx: hunter2\n", "f:6: invalid YAML: did not find expected <document start>"},
		"JSON":           {"{\n\"a\": 1,\n\"b\": \"hunter2\"\n\"c\": 3\n}", "f:4: invalid JSON: did not find expected ',' or '}'"},
		"repeated key":   {a + "x: &x {k: hunter2,\n  k: b}\ny: *x\n", `f:6: the key "k" is repeated; it is also on line 5`},
		"repeated JSON":  {`{"apiVersion": "deployer/v1", "kind": "Config",` + "\n" + `"kind": "Config"}`, `f:2: the key "kind" is repeated; it is also on line 1`},
		"repeat beside a merge": {
			a + "x:\n  <<: {a: 1, b: 2}\n  k: 1\n  k: 2\n", `f:8: the key "k" is repeated; it is also on line 7`,
		},
		"template value":   {a + "x: {{ .Values.x }}\n", "f:5: " + unrenderedTemplate},
		"template key":     {a + "{{ .Values.x }}: y\n", "f:5: " + unrenderedTemplate},
		"template in part": {a + "x:\n- image: {{ .repo }}:{{ .tag }}\n", "f:6: " + unrenderedTemplate},
		"template action":  {a + "{{- if .Values.x }}\nx: y\n{{- end }}\n", "f:5: " + unrenderedTemplate},
		"template first":   {"{{ if .Values.x }}\n" + a, "f:1: " + unrenderedTemplate},
		"template include": {a + "  labels:\n    {{- include \"l\" . | nindent 4 }}\nx: y\n", "f:6: " + unrenderedTemplate},
		"wrong tag":        {a + "x: !!int hunter2\n", "f:5: the value is not a valid !!int"},
		"infinity":         {a + "&k .inf: a\nx: *k\n", "f:5: JSON has no infinite or undefined numbers: quote the value"},
		"null key":         {a + "~: hunter2\n", "f:5: a key cannot be null: quote it"},
		"bad merge":        {a + "<<: hunter2\n", `f:5: the merge key "<<" needs a map or a list of maps`},
		"no object":        {"hunter2\n", "f:1: expected a Kubernetes object, but found a string"},
		"items":            {"apiVersion: v1\nkind: List\nitems: hunter2\n", "f:3: items must be a list, but is a string"},
		"no kind":          {a + "---\napiVersion: v1\nmetadata: {name: b}\n", "f:6: Expected 'kind' on resource '/b (v1) cluster' to be non-empty (file 'f' doc 2)"},
		"no version":       {"kind: Pod\nmetadata: {name: b}\n", "f:1: Expected 'apiVersion' on resource 'pod/b () cluster' to be non-empty (file 'f' doc 1)"},
		"no name":          {configMap(""), "f:4: Expected 'metadata.name' on resource 'configmap/ (v1) cluster' to be non-empty (file 'f' doc 1)"},
		"bad version":      {"kind: Pod\napiVersion: a/b/c\nmetadata: {name: b}", "f:2: pod/b (a/b/c) cluster: apiVersion must be VERSION or GROUP/VERSION"},
		"numeric name":     {configMap("12"), "f:4: configmap/ (v1) cluster: metadata.name must be a string, but is a number"},
		"metadata":         {"apiVersion: v1\nkind: Pod\nmetadata: hunter2\n", "f:3: pod/ (v1) cluster: metadata must be a map, but is a string"},
		"namespace":        {a + "  namespace: no\n", "f:5: " + desc + "metadata.namespace must be a string, but is a boolean"},
		"labels":           {a + "  labels: [hunter2]\n", "f:5: " + desc + "metadata.labels must be a map, but is a list"},
		"annotation":       {a + "  annotations:\n    x.io/port: 80\n", "f:6: " + desc + "metadata.annotations.x.io/port must be a string, but is a number"},
		"depth":            {a + "x: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "f:5: values are nested deeper than the limit of 500 levels"},
		"alias loop":       {a + "x: &x [*x, *x]\n", "f:5: values are nested deeper than the limit of 500 levels"},
		"document size":    {a + "x: " + strings.Repeat("x", maxDocumentBytes), "f:1: the document is larger than the limit of 32 MiB"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("f", []byte(test.text))
			require.EqualError(t, err, test.want)
		})
	}
}

func TestParseReportsAllMistakesInOrder(t *testing.T) {
	objects, err := Parse("f", []byte("a: [\n---\n"+configMap("a")+"  labels:\n    a: 1\n    b: on\n---\n- x\n---\n"+configMap("sound")))
	require.Error(t, err)
	require.Len(t, objects, 1)
	assert.Equal(t, "sound", objects[0].GetName())
	assert.Regexp(t, `^f:1: .*\nf:8: .*\nf:9: .*\nf:11: .*$`, err.Error())
}

func TestParseLimitsAliasesAcrossDocuments(t *testing.T) {
	laughs := configMap("a") + "l0: &l0 lol\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	modest := configMap("a") + "x: &x " + strings.Repeat("x", 10_000) + "\ny: [" + strings.Repeat("*x, ", 1000) + "]\n---\n"
	for _, text := range []string{laughs, strings.Repeat(modest, 20)} {
		_, err := Parse("f", []byte(text))
		require.Error(t, err)
		assert.Regexp(t, `^f:\d+: aliases expand to more than the limit of 128 MiB$`, err.Error())
	}
}

func TestParseCopiesAliases(t *testing.T) {
	objects, err := Parse("f", []byte(configMap("a")+"  labels: &l {app: a}\nselector: *l\n"))
	require.NoError(t, err)
	objects[0].Object["selector"].(map[string]any)["app"] = "b"
	assert.Equal(t, map[string]string{"app": "a"}, objects[0].GetLabels())
}

func TestParseReadsNullMetadataAsEmpty(t *testing.T) {
	objects, err := Parse("f", []byte(configMap("a")+"  annotations:\n  labels:\n    version:\n"))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"name": "a", "labels": map[string]any{"version": ""}}, objects[0].Object["metadata"])
}

func TestAt(t *testing.T) {
	objects, err := Parse("f", []byte(`# 1
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: first}
- metadata:
    name: second
  defaults: &defaults
    image: x
  data:
    app: {conf: a}
    app.conf: b
  spec:
    containers:
    - name: side
      <<: *defaults
    - name: "w],b"
      image: y
      ports:
      - port: 80
      - port: 443
      args:
      - a
      - b
`))
	require.NoError(t, err)
	pod := objects[1]
	for path, line := range map[string]int{
		"":                                    7,
		".metadata.name":                      8,
		"metadata.name":                       8,
		".data.app":                           12,
		".data.app.conf":                      13,
		".spec.containers[0].image":           10,
		".spec.containers[*].name":            16,
		`.spec.containers[name="w],b"].image`: 19,
		`.spec.containers[1].ports[port=443,protocol="TCP"]`: 22,
		`.spec.containers[1].args[="b"]`:                     25,
		".spec.containers[1].absent.deeper":                  18,
		".spec.containers[9]":                                15,
		`.spec.containers[name="absent"]`:                    15,
		`.spec.containers[name="open`:                        15,
		".specification":                                     7,
	} {
		assert.Equal(t, line, pod.Clone().At(path).Source.Line, path)
	}
	assert.Equal(t, 7, pod.Source.Line)
	require.EqualError(t, pod.At("data").Errorf("wrong"), "f:11: pod/second (v1) cluster: wrong")
	assert.Zero(t, New(pod.Object).At("data").Source)

	saved, err := json.Marshal(pod.Source)
	require.NoError(t, err)
	assert.JSONEq(t, `{"file": "f", "line": 7, "doc": 1}`, string(saved))
}

func FuzzParse(f *testing.F) {
	f.Add(configMap("a")+"x: &x {a.b: [1, 0x2, on]}\ny: {<<: *x}\n---\n"+configMapJSON("b"), `.y.a.b[="on"]`)
	f.Add("apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n", "metadata.name")
	f.Add("{{ if x }}\na: [\"\n", "[0]")
	f.Fuzz(func(t *testing.T, text, path string) {
		objects, err := Parse("f", []byte(text))
		if err != nil {
			require.Regexp(t, `^f:\d+: `, err.Error())
		}
		for _, o := range objects {
			require.Equal(t, o.Object, o.Clone().Object) // Clone panics on content that is not JSON.
			require.NotEmpty(t, o.GetKind())
			require.Positive(t, o.At(path).Source.Line)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	const spec = `  labels: {app: web, tier: front}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: example.com/web:1.2.3
        ports:
        - containerPort: 8080
        resources:
          limits: {cpu: 500m, memory: 128Mi}
---
`
	var text []byte
	for i := range 10_000 {
		text = fmt.Appendf(text, "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web-%d\n%s", i, spec)
	}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := Parse("f", text)
		require.NoError(b, err)
	}
}

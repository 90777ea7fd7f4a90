package sops

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/internal/sopstest"
	"github.com/deployer/deployer/pkg/resources"
)

const manifests = `# a comment
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  key: |
    several
    lines
  odd: "a\x7f\x85\U0001F600\e"
  pin: "yes"
list:
  # a comment in a list
  - 80
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {password: top-secret}
`

func newKey(t *testing.T) sopstest.Key {
	key := sopstest.NewKey(t)
	t.Setenv(sopstest.KeyVariable, key.Private)
	return key
}

func contents(t *testing.T, text string) (all []map[string]any) {
	objects, err := resources.Parse("file", []byte(text))
	require.NoError(t, err)
	for _, o := range objects {
		all = append(all, o.Object)
	}
	return all
}

func TestManifests(t *testing.T) {
	const plain, json = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}\n", `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "j"}, "n": 1.5}`
	key := newKey(t)
	whole, partly := key.Encrypt("a.yaml", manifests), key.Encrypt("a.yaml", manifests, "--encrypted-regex", "^stringData$")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(partly)
	require.NoError(t, err)
	password := []redact.Value{{Text: "top-secret"}}
	for name, c := range map[string]struct {
		file, want string
		values     []redact.Value
	}{
		"whole": {whole, manifests, []redact.Value{
			{Text: "80", Field: redact.Field{Kind: "ConfigMap", Name: "settings", Path: ".list"}},
			{Text: "a\x7f\u0085😀\x1b"}, {Text: "several\nlines\n"}, {Text: "top-secret"},
			{Text: "yes", Field: redact.Field{Kind: "ConfigMap", Name: "settings", Path: ".data.pin"}},
		}},
		"BOM and CRLF": {"\ufeff" + strings.ReplaceAll(partly, "\n", "\r\n"), manifests, password},
		"UTF-16":       {utf16, manifests, password},
		"among others": {plain + "---\n" + partly + "---\n" + plain, plain + "---\n" + manifests + "---\n" + plain, password},
		"JSON":         {key.Encrypt("a.json", json), json, []redact.Value{{Text: "1.5", Field: redact.Field{Kind: "Secret", Name: "j", Path: ".n"}}}},
	} {
		var d Decrypter
		text, err := d.Manifests(t.Context(), []byte(c.file))
		require.NoError(t, err, name)
		require.Equal(t, contents(t, c.want), contents(t, string(text)), name)
		require.Equal(t, c.values, d.Values(), name)
	}

	stream := plain + "---\n" + whole + "---\nlast: 1\n"
	text, err := new(Decrypter).Manifests(t.Context(), []byte(stream))
	require.NoError(t, err)
	lineOf := func(text, key string) int {
		before, _, found := strings.Cut(text, key)
		require.True(t, found, key)
		return strings.Count(before, "\n")
	}
	require.Equal(t, lineOf(stream, "last:"), lineOf(string(text), "last:"))
}

func TestWhatIsNotOursToDecryptStays(t *testing.T) {
	t.Setenv("PATH", "")
	for _, text := range []string{
		"kind: ConfigMap\r\ndata:\r\n  file: |\r\n    sops: {mac: 'ENC[AES256_GCM,data:x]'}\r\n",
		"kind: SopsSecret\nsops: {mac: 'ENC[AES256_GCM,data:x]'}",
	} {
		same, err := new(Decrypter).Manifests(t.Context(), []byte(text))
		require.NoError(t, err)
		require.Equal(t, text, string(same))
	}
}

func TestAFileWithoutItsMetadataIsRefused(t *testing.T) {
	const value = "ENC[AES256_GCM,data:eA==,iv:eA==,tag:eA==,type:str]"
	_, err := new(Decrypter).Manifests(t.Context(), []byte("kind: ConfigMap\ndata:\n  example: "+value+"\n---\nkind: Secret\nstringData:\n  a: "+value))
	require.ErrorContains(t, err, "the value on line 7 is encrypted with SOPS, but its document lacks")
	_, err = new(Decrypter).ChartValues(t.Context(), []byte("a: 1\nb: "+value+"\nsops:\n  age: []"))
	require.ErrorContains(t, err, "the value on line 2 ")
	_, err = new(Decrypter).ChartValues(t.Context(), []byte("forAnOperator:\n  a: "+value+"\n  sops:\n    mac: "+value))
	require.NoError(t, err)
}

func TestChartValues(t *testing.T) {
	var d Decrypter
	_, err := d.ChartValues(t.Context(), []byte(newKey(t).Encrypt("v.yaml", "kind: a\nb_unencrypted: c")))
	require.NoError(t, err)
	require.Equal(t, []redact.Value{{Text: "a", Field: redact.Field{Path: ".kind"}}}, d.Values())
}

func TestFileKeepsItsFormat(t *testing.T) {
	key := newKey(t)
	for name, text := range map[string]string{
		"a.env": "A=top-secret\n", "a.ini": "[s]\na = top-secret\n", "a.txt": "top-secret", "a.yaml": "a: top-secret\n", "a.json": "{\n\t\"a\": \"top-secret\"\n}",
	} {
		var d Decrypter
		plain, err := d.File(t.Context(), []byte(key.Encrypt(name, text)))
		require.NoError(t, err, name)
		require.Equal(t, strings.TrimSpace(text), strings.TrimSpace(string(plain)))
		require.Equal(t, []redact.Value{{Text: "top-secret"}}, d.Values(), name)
	}
}

func TestErrorsSayWhatIsMissing(t *testing.T) {
	key := newKey(t)
	file := key.Encrypt("a.yaml", manifests, "--encrypted-regex", "^stringData$")
	_, err := new(Decrypter).Manifests(t.Context(), []byte(strings.Replace(file, "settings", "edited", 1)))
	require.ErrorContains(t, err, "integrity check")

	newKey(t)
	_, err = new(Decrypter).Manifests(t.Context(), []byte(file))
	require.ErrorContains(t, err, "no key that opens it")
	require.ErrorContains(t, err, key.Public)

	t.Setenv("PATH", "")
	_, err = new(Decrypter).Manifests(t.Context(), []byte(file))
	require.ErrorContains(t, err, "the program sops is not on PATH")
}

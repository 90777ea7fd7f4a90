package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// large ends a manifest's last document with a comment, long enough for unchanged documents to be taken from the last revision.
func large(m Manifest) Manifest { return m + Manifest("\n# "+strings.Repeat("x", 130<<10)+"\n") }

// editRevision replaces a text in the JSON of the app's first revision.
func (e *Env) editRevision(text, with string) {
	e.t.Helper()
	e.Update("editor", "secret/deployer.$APP.v1", func(o *unstructured.Unstructured) {
		data := o.Object["data"].(map[string]any)
		packed := must(base64.StdEncoding.DecodeString(data["data"].(string)))
		content := string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))))
		require.Contains(e.t, content, text)
		var edited bytes.Buffer
		zip := gzip.NewWriter(&edited)
		must(io.WriteString(zip, strings.ReplaceAll(content, text, with)))
		require.NoError(e.t, zip.Close())
		data["data"] = base64.StdEncoding.EncodeToString(edited.Bytes())
	})
}

func TestARevisionIsReadOnlyWhereItSavesParsing(t *testing.T) {
	e := New(t)
	one, two := ConfigMap("a", "key", "one"), ConfigMap("a", "key", "two")
	reads := func(revision string, m Manifest, flags ...string) int {
		return len(e.Record(func() { e.NoDiff(m, flags...) }).Named("deployer." + e.App + "." + revision))
	}
	e.Deploy(large(one))
	assert.Equal(t, 1, reads("v1", large(one)))
	assert.Zero(t, reads("v1", one), "the input is small")
	assert.Empty(t, e.Record(func() { e.Deploy(large(one)) }).Writes())

	e.Deploy(two)
	assert.Zero(t, reads("v2", large(two)), "the revision records no documents")
}

func TestReusedDocumentsHideNoChange(t *testing.T) {
	t.Parallel()
	kept := Secret("s", "key", "value") + ConfigMap("b").In("$NS") + YAML("{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]}")
	app := ConfigMap("a", "key", "one") + kept
	labelling := YAML("{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, additionalLabels: {team: blue}}")
	for name, test := range map[string]struct {
		next    Manifest
		flags   []string
		before  func(*Env)
		changes []string
	}{
		"nothing":            {next: app},
		"another order":      {next: kept + ConfigMap("a", "key", "one")},
		"an edited document": {next: ConfigMap("a", "key", "two") + kept, changes: []string{"update a"}},
		"a removed document": {next: kept, changes: []string{"delete a"}},
		"a new Config":       {next: labelling + app, changes: []string{"update a", "update b", "update item", "update s"}},
		"drift": {next: app, changes: []string{"update a"}, flags: []string{"--revert-edits"},
			before: func(e *Env) { e.Patch("kubectl-edit", "configmap/a", "data: {key: edited}") }},
		"a deleted object": {next: app, changes: []string{"create s"}, before: func(e *Env) { e.Remove("secret/s") }},
		"another default namespace": {next: app, flags: []string{"--app-namespace", "$NS", "-n", "default"},
			changes: []string{"create a", "create item", "create s", "delete a", "delete item", "delete s"}},
		"a deleted revision": {next: app, before: func(e *Env) { e.Remove("secret/deployer.$APP.v1") }},
		"a damaged revision": {next: app, before: func(e *Env) { e.editRevision(`"objects"`, "objects") }},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(large(app))
			if test.before != nil {
				test.before(e)
			}
			plan := func(flags ...string) []foretold {
				return foretoldIn(t, e.Diff(large(test.next), append(flags, append(test.flags, "-o", "json")...)...))
			}
			planned := plan()
			assert.Equal(t, plan("--dry-run-all"), planned)
			var changes []string
			for _, change := range planned {
				changes = append(changes, change.Op+" "+change.Name)
			}
			assert.ElementsMatch(t, test.changes, changes)
		})
	}
}

func TestAReusedDocumentIsReportedAtItsNewLine(t *testing.T) {
	e := New(t)
	const document = "# a comment\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	e.Deploy(large("---\n" + document + ConfigMap("b")))
	result := e.DeployFails(large("\n\n---\n" + document + "---\n" + document + ConfigMap("b")))
	assert.Regexp(t, `multiple times \(\S+app.yaml:5 and \S+app.yaml:10\)`, result.Stderr)
}

func TestAGeneratedNameIsNotReused(t *testing.T) {
	e := New(t)
	app := large(YAML("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: run-}}"))
	e.Deploy(app)
	assert.Len(t, e.foretell(app), 2, "one is created, and the last one is pruned")
}

func TestAnEditedRevisionNeverReachesTheCluster(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string][2]string{
		"a write": {`"one"`, `"forged"`},
		"a prune": {`"metadata":{"name":"a"`, `"metadata":{"annotations":{"kapp.k14s.io/update-strategy":"skip"},"name":"other"`},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(t)
			e.Deploy(large(ConfigMap("a", "key", "one") + ConfigMap("other")))
			e.editRevision(edit[0], edit[1])
			app := large(ConfigMap("a", "key", "one") + ConfigMap("new"))

			assert.Regexp(t, `app.yaml:\d+: .*revision 1 holds something else for this document`, e.DeployFails(app).Stderr)
			assert.Equal(t, "one", e.Field("configmap/a", ".data.key"))
			assert.False(t, e.Exists("configmap/new"))

			e.Remove("secret/deployer.$APP.v1")
			e.Deploy(app)
			assert.Equal(t, "one", e.Field("configmap/a", ".data.key"))
			e.NoDiff(app)
		})
	}
}

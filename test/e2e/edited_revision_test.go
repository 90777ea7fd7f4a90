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

func TestAnEditedRevisionHidesNoDrift(t *testing.T) {
	e := New(t)
	// The comment makes the input large enough to tempt a shortcut around parsing.
	app := ConfigMap("a", "key", "one") + ConfigMap("b") + Manifest("\n# "+strings.Repeat("x", 130<<10)+"\n")
	e.Deploy(app)
	e.editRevision(`"one"`, `"forged"`)
	e.Patch("kubectl-edit", "configmap/a", "data: {key: forged}")
	assert.Contains(t, e.foretell(app), "ConfigMap/a")
	e.Deploy(app, "--revert-edits")
	assert.Equal(t, "one", e.Field("configmap/a", ".data.key"))
}

func TestARevisionWithDigestsOfDocumentsOpens(t *testing.T) {
	e := New(t)
	e.Deploy(ConfigMap("a", "key", "one"))
	e.Deploy(ConfigMap("a", "key", "two"))
	e.editRevision(`"objects":`, `"documents":[{"digest":"0a1b","namespace":"shop"}],"objects":`)
	e.Run("rollback", "-a", e.App, "-y")
	assert.Equal(t, "one", e.Field("configmap/a", ".data.key"))
}

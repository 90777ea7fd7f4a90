package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cachedCRDs is an app with a CRD that is large enough for its list to be cached.
type cachedCRDs struct {
	*Env
	app Manifest
	// fullLists counts the lists of CRDs that asked for more than metadata.
	fullLists atomic.Int32
}

func deployCachedCRDs(t *testing.T) *cachedCRDs {
	schema := "spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: %s}}}]}"
	c := &cachedCRDs{app: CRD("Widget").With(schema, strings.Repeat("confidential", 25_000)) + CRD("Gadget")}
	e := New(t)
	c.Env = e.WithEnv("XDG_CACHE_HOME="+filepath.Join(e.Dir, ".cache"), "HOME="+e.Dir).Proxy(func(call *Call) {
		if strings.HasSuffix(call.URL.Path, "/customresourcedefinitions") && !strings.Contains(call.Header.Get("Accept"), "Metadata") {
			c.fullLists.Add(1)
		}
	})
	c.Deploy(c.app)
	c.NoDiff(c.app)
	c.fullLists.Store(0)
	return c
}

func (c *cachedCRDs) file() string {
	files := must(filepath.Glob(filepath.Join(c.Dir, ".cache", "deployer", "lists", "*")))
	files = append(files, must(filepath.Glob(filepath.Join(c.Dir, "Library", "Caches", "deployer", "lists", "*")))...)
	require.Len(c.t, files, 1)
	return files[0]
}

func TestUnchangedCRDsAreListedOnlyByTheirMetadata(t *testing.T) {
	c := deployCachedCRDs(t)
	c.NoDiff(c.app)
	assert.Zero(t, c.fullLists.Load())
	assert.NotContains(t, string(must(os.ReadFile(c.file()))), "confidential")

	c.NoDiff(c.app, "--dry-run-all")
	assert.EqualValues(t, 1, c.fullLists.Load())

	c.Deploy(c.app.Label("team", "blue"))
	assert.Equal(t, "blue", c.Field("crd/widgets.$GROUP", ".metadata.labels.team"))
}

func TestCachedCRDsHideNoChange(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*cachedCRDs)
		want   string
	}{
		"an edited schema": {func(c *cachedCRDs) {
			c.Patch("kubectl-edit", "crd/widgets.$GROUP", "spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}")
		}, "update widgets.$GROUP"},
		"a deleted CRD": {func(c *cachedCRDs) {
			c.Remove("crd/gadgets.$GROUP")
			c.Eventually("the CRD to be gone", func() bool { return !c.Exists("crd/gadgets.$GROUP") })
		}, "create gadgets.$GROUP"},
		"a CRD that has joined the app": {func(c *cachedCRDs) {
			c.Deploy(c.app + CRD("Gizmo"))
		}, "delete gizmos.$GROUP"},
		"a damaged file": {func(c *cachedCRDs) {
			content := must(os.ReadFile(c.file()))
			content[len(content)/2]++
			require.NoError(c.t, os.WriteFile(c.file(), content, 0o600))
		}, ""},
		"an empty file":  {func(c *cachedCRDs) { require.NoError(c.t, os.Truncate(c.file(), 0)) }, ""},
		"a deleted file": {func(c *cachedCRDs) { require.NoError(c.t, os.Remove(c.file())) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := deployCachedCRDs(t)
			test.change(c)
			planned := c.foretell(c.app)
			assert.Equal(t, c.foretell(c.app, "--dry-run-all"), planned)
			var changes []string
			for _, change := range planned {
				changes = append(changes, change.Op+" "+change.Name)
			}
			assert.Equal(t, c.Expand(test.want), strings.Join(changes, ", "))
		})
	}
}

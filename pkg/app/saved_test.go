package app

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/redact"
	"github.com/deployer/deployer/pkg/resources"
)

func TestLoadPlanRefuses(t *testing.T) {
	for text, problem := range map[string]string{
		``:                                    "not a plan",
		`{"kind":"ConfigMap","format":1}`:     "not a plan",
		`{"kind":"deployer-plan","format":2}`: "newer deployer",
		`{"kind":"deployer-plan","format":1,"objects":[{}]}`:   "damaged",
		`{"kind":"deployer-plan","format":1,"time":"hunter2"}`: "damaged",
	} {
		_, err := LoadPlan(strings.NewReader(text))
		require.ErrorContains(t, err, problem, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// A plan that loads goes on through all that needs no cluster.
func FuzzLoadPlan(f *testing.F) {
	stored, err := os.ReadFile("../../test/e2e/testdata/format-1/shop.plan")
	require.NoError(f, err)
	f.Add(stored)
	f.Add([]byte(`{"kind":"deployer-plan","format":1,"options":{"yieldFields":[".a[b=1]"]},"objects":[{"content":{"kind":"Secret","metadata":1,"stringData":[]}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := LoadPlan(bytes.NewReader(data))
		if err != nil {
			return
		}
		require.Equal(t, planFormat, saved.file.Format)
		require.Equal(t, len(saved.file.Changes) > 0, approval{saved.file.Changes, true}.check(nil) != nil)
		_, _ = saved.App.checked()
		_, _ = newRequest(saved.file.Options, saved.file.Time)
		var objects []*resources.Object
		for _, o := range saved.file.Objects {
			objects = append(objects, resources.New(o.Content))
		}
		_, _ = CompareFiles(nil, objects, false)
	})
}

func TestSaveWritesNoSecretValueUnasked(t *testing.T) {
	set := &desiredSet{}
	set.Secrets = []redact.Value{{Text: "decrypted"}}
	var saved bytes.Buffer
	require.ErrorIs(t, (&Plan{deployment: &deployment{set: set}}).Save(t.Context(), &saved), ErrNeedsEncryption)
	require.Empty(t, saved.Bytes())
}

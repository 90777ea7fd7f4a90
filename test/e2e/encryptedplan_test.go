package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deployer/deployer/internal/sopstest"
)

func TestEncryptedPlan(t *testing.T) {
	e := NewPlain(t)
	key, secret := sopstest.NewKey(t), Secret("s", "password", "hunter2")
	mistake := e.Fail("diff", "-a", e.App, "-f", e.File("s.yaml", secret), "--out", "app.plan", "--encrypt-to", key.Private)
	require.Contains(t, mistake.Stderr, "expected a public key")
	require.NotContains(t, mistake.Output(), key.Private)

	e.Diff(secret, "--out", "app.plan", "--encrypt-to", key.Public)
	require.NotContains(t, string(must(os.ReadFile(filepath.Join(e.Dir, "app.plan")))), "password")
	require.Contains(t, e.Fail(applySavedPlan...).Stderr, "encrypted with age")
	e.Run("deploy", "--plan", "app.plan", "--identity", e.File("key.txt", Manifest(key.Private)), "-y")
	e.NoDiff(secret)
}

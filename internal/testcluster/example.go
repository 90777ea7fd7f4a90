package testcluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// RunExample runs an example that reads $KUBECONFIG and works in $NAMESPACE, in a
// namespace of its own, and returns what it prints. go test cannot run such an
// example by itself, since there may be no cluster.
func RunExample(t *testing.T, example func()) string {
	t.Helper()
	cluster := Get(t)
	t.Setenv("KUBECONFIG", cluster.Kubeconfig)
	t.Setenv("NAMESPACE", cluster.Namespace(t))
	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	example()
	printed, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	return string(printed)
}

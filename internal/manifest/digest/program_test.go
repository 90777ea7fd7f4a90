package digest

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProgramsOfOneSizeAndTimeAreToldApart(t *testing.T) {
	fingerprint := func(content string) string {
		path := filepath.Join(t.TempDir(), "program")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		result, err := ofProgramFile(path)
		require.NoError(t, err)
		return result
	}
	first := fingerprint("build ID 1")
	require.Equal(t, first, fingerprint("build ID 1"))
	require.NotEqual(t, first, fingerprint("build ID 2"))
}

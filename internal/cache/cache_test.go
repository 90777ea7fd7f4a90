package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newFolder(t *testing.T) Folder {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return "test"
}

func TestAReaderNeverSeesPartOfAWrite(t *testing.T) {
	const size = 1 << 18
	folder := newFolder(t)
	var writers sync.WaitGroup
	for letter := range byte(4) {
		writers.Go(func() {
			for range 10 {
				folder.Write("file", bytes.Repeat([]byte{letter}, size))
				data := folder.Read("file")
				assert.Equal(t, size, bytes.Count(data, data[:1]))
			}
		})
	}
	writers.Wait()
}

func TestOnlyOldFilesAreRemoved(t *testing.T) {
	folder := newFolder(t)
	folder.Write("old", []byte("a"))
	folder.Write("new", []byte("b"))
	path, err := folder.path()
	require.NoError(t, err)
	require.NoError(t, os.Chtimes(filepath.Join(path, "old"), time.Time{}, time.Now().Add(-2*time.Hour)))

	folder.RemoveOlder(time.Hour)
	assert.Nil(t, folder.Read("old"))
	assert.Equal(t, []byte("b"), folder.Read("new"))
}

package cache

import (
	"bytes"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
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

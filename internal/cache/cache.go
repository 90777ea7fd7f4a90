// Package cache keeps files in the user's cache folder. They only save work, so a failure to use them is no error,
// and whoever reads one must check it.
package cache

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Folder is one of deployer's folders in the cache.
type Folder string

func (f Folder) path() (string, error) {
	root, err := os.UserCacheDir()
	return filepath.Join(root, "deployer", string(f)), err
}

// Read returns a file's content, or nil.
func (f Folder) Read(name string) []byte {
	folder, err := f.path()
	if err != nil {
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(folder, name))
	return data
}

var readOnly atomic.Bool

// StopWriting leaves the cache as it is for the rest of the process.
func StopWriting() { readOnly.Store(true) }

// Write renames the file into place, because other processes share the cache.
func (f Folder) Write(name string, data []byte) {
	folder, err := f.path()
	if err != nil || readOnly.Load() || os.MkdirAll(folder, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(folder, "partial-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if _, err := file.Write(data); errors.Join(err, file.Close()) == nil {
		_ = os.Rename(file.Name(), filepath.Join(folder, name))
	}
}

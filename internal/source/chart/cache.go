package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
)

// The cache only saves work, so a failure to use it is no error.

// cached returns the content with a digest from the cache, or else downloads,
// checks and keeps it.
func cached(want digest.Digest, download func() ([]byte, error)) ([]byte, error) {
	if err := want.Validate(); err != nil {
		return nil, fmt.Errorf("its digest %q: %w", want, err)
	}
	if data := readContent(want); data != nil {
		return data, nil
	}
	data, err := download()
	if err != nil {
		return nil, err
	}
	if got := want.Algorithm().FromBytes(data); got != want {
		return nil, fmt.Errorf("the download has the digest %s, but should have %s", got, want)
	}
	writeCache(want.Encoded(), data)
	return data, nil
}

// cachedPin remembers which content a pinned version stood for, so that a
// locked dependency needs the network only once.
func cachedPin(repo, name, version string, download func() ([]byte, error)) ([]byte, error) {
	key := digest.FromString(withoutCredentials(repo) + " " + name + " " + version)
	if data := readPinned(key); data != nil {
		return data, nil
	}
	data, err := download()
	if err == nil {
		writePinned(key, data)
	}
	return data, err
}

// A pin is a file that holds the digest of the content for a key, so that damage to either is noticed.

func readPinned(key digest.Digest) []byte {
	return readContent(digest.Digest(readCache(key.Encoded() + ".pin")))
}

func writePinned(key digest.Digest, data []byte) {
	content := digest.FromBytes(data)
	writeCache(content.Encoded(), data)
	writeCache(key.Encoded()+".pin", []byte(content))
}

func readContent(want digest.Digest) []byte {
	if want.Validate() != nil {
		return nil
	}
	if data := readCache(want.Encoded()); want.Algorithm().FromBytes(data) == want {
		return data
	}
	return nil
}

func cacheFolder() (string, error) {
	folder, err := os.UserCacheDir()
	return filepath.Join(folder, "deployer", "charts"), err
}

func readCache(name string) []byte {
	folder, err := cacheFolder()
	if err != nil {
		return nil
	}
	data, _ := readFile(filepath.Join(folder, name))
	return data
}

// writeCache renames the file into place, because other processes share the cache.
func writeCache(name string, data []byte) {
	folder, err := cacheFolder()
	if err != nil || os.MkdirAll(folder, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(folder, "download-")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	if _, err := file.Write(data); errors.Join(err, file.Close()) == nil {
		_ = os.Rename(file.Name(), filepath.Join(folder, name))
	}
}

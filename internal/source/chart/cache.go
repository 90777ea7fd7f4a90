package chart

import (
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/deployer/deployer/internal/cache"
)

const chartCache = cache.Folder("charts")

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
	chartCache.Write(want.Encoded(), data)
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
	return readContent(digest.Digest(chartCache.Read(key.Encoded() + ".pin")))
}

func writePinned(key digest.Digest, data []byte) {
	content := digest.FromBytes(data)
	chartCache.Write(content.Encoded(), data)
	chartCache.Write(key.Encoded()+".pin", []byte(content))
}

func readContent(want digest.Digest) []byte {
	if want.Validate() != nil {
		return nil
	}
	if data := chartCache.Read(want.Encoded()); want.Algorithm().FromBytes(data) == want {
		return data
	}
	return nil
}

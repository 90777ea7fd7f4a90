package digest

import (
	"crypto/rand"
	"os"
	"runtime/debug"
	"strings"
	"sync"
)

// Program fingerprints the versions of the running program and its libraries. Whatever is stored to save parsing or
// rendering is keyed by it, since another version may make something else of the same input.
var Program = sync.OnceValue(func() string {
	build, found := debug.ReadBuildInfo()
	if !found || !strings.HasPrefix(build.Main.Version, "v") || strings.HasSuffix(build.Main.Version, "+dirty") {
		return ofExecutable()
	}
	// The platform is left out, so that a laptop and CI can use each other's results.
	build.Settings = nil
	return Of(build.String())
})

// ofExecutable stands in for the version of a build that has none, such as one with uncommitted changes.
func ofExecutable() string {
	path, _ := os.Executable()
	file, err := os.Stat(path)
	if err != nil {
		return rand.Text() // matches nothing that is stored
	}
	return Of(file.Size(), file.ModTime().UnixNano())
}

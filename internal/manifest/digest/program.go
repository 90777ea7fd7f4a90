package digest

import (
	"crypto/rand"
	"io"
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
	fingerprint, err := ofProgramFile(path)
	if err != nil {
		return rand.Text() // matches nothing that is stored
	}
	return fingerprint
}

// headBytes is how far into a program Go's linker puts the build ID. Hashing the whole file would slow every start.
const headBytes = 32 << 10

// ofProgramFile needs the build ID because some packagers give every file the same time, and
// the size and time because others leave the build ID out.
func ofProgramFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	return Of(info.Size(), info.ModTime().UnixNano(), head), err
}

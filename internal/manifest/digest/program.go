package digest

import (
	"runtime/debug"
	"sync"
)

// Program fingerprints the versions of the running program and its libraries. Whatever is stored to save parsing or
// rendering is keyed by it, since another version may make something else of the same input.
var Program = sync.OnceValue(func() string {
	build, found := debug.ReadBuildInfo()
	if !found {
		return ""
	}
	// The platform is left out, so that a laptop and CI can use each other's results.
	build.Settings = nil
	return Of(build.String())
})

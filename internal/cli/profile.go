package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
)

// startProfile begins a Go profile, and returns the function that writes it.
func startProfile(name, path string) (stop func() error, err error) {
	if name == "none" {
		return func() error { return nil }, nil
	}
	if name != "cpu" && pprof.Lookup(name) == nil {
		return nil, fmt.Errorf("--profile: unknown profile %q", name)
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("--profile-output: %w", err)
	}
	switch name {
	case "cpu":
		return func() error {
			pprof.StopCPUProfile()
			return file.Close()
		}, pprof.StartCPUProfile(file)
	case "block":
		runtime.SetBlockProfileRate(1)
	case "mutex":
		runtime.SetMutexProfileFraction(1)
	}
	return func() error {
		runtime.GC()
		return errors.Join(pprof.Lookup(name).WriteTo(file, 0), file.Close())
	}, nil
}

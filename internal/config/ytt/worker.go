package ytt

import (
	"encoding/gob"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// This Starlark interpreter cannot be interrupted, and Go cannot recover from
// a stack overflow or a lack of memory. So scripts run in a worker: a second
// process of the running program, which init takes over before main starts.
// That also works for programs that embed deployer.

const (
	// workerName is the worker's os.Args[0].
	workerName = "deployer-ytt-worker"

	memoryLimit = 512 << 20
	stackLimit  = 32 << 20
	// exitOutOfMemory is the worker's exit code at memoryLimit.
	exitOutOfMemory = 3
)

// request asks the worker to evaluate files that must yield one map.
type request struct {
	Files []file
	// Values is JSON.
	Values []byte
}

type file struct{ Name, Content string }

type response struct {
	// Result is JSON.
	Result []byte
	Error  string
}

func init() {
	if len(os.Args) == 1 && os.Args[0] == workerName {
		serve()
	}
}

// serve answers requests until its input closes, as it does when the parent dies.
func serve() {
	debug.SetMaxStack(stackLimit)
	debug.SetMemoryLimit(memoryLimit / 2) // makes the collector free garbage well before the limit
	runtime.GOMAXPROCS(2)                 // one thread is left for exitAtMemoryLimit
	go exitAtMemoryLimit()
	silencePrint()

	requests := make(chan request)
	go func() {
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var r request
			if decoder.Decode(&r) != nil {
				os.Exit(0)
			}
			requests <- r
		}
	}()
	encoder := gob.NewEncoder(os.Stdout)
	for r := range requests {
		result, err := evaluate(r)
		answer := response{Result: result}
		if err != nil {
			answer.Error = err.Error()
		}
		if encoder.Encode(answer) != nil {
			os.Exit(0)
		}
	}
}

func exitAtMemoryLimit() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > memoryLimit {
			os.Exit(exitOutOfMemory)
		}
	}
}

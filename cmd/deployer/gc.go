package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default Go collects garbage whenever the heap has doubled, from 4 MB on. A short run then
// spends a sixth of its time collecting, and a large app takes twice the memory that it needs.
const (
	// smallHeap is how far the heap may always grow.
	smallHeap = 28 << 20
	// largeHeap is as far as it may double. One that outgrows this gets half of the excess, and minRoom, to grow into.
	largeHeap = 152 << 20
	minRoom   = 16 << 20
)

// paceCollector keeps the heap between those sizes, unless the user has set Go's own variables.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		renewPace()
	}
}

// renewPace runs again after each collection.
func renewPace() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	percent, heap := paceFor(size(0))
	// The limit covers stacks and the runtime's own memory too.
	debug.SetMemoryLimit(heap + size(1) - size(2) - size(3) - size(4))
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new(*byte), func(struct{}) { renewPace() }, struct{}{})
}

// paceFor returns by how much the heap may grow until the next collection, or -1 for any, and its limit.
func paceFor(live int64) (percent int, limit int64) {
	if 2*live <= smallHeap {
		return -1, smallHeap
	}
	return 100, max(largeHeap, live+minRoom+max(0, live-largeHeap)/2)
}

// Package gcpace sets how often Go collects garbage. It does so on import and needs little else,
// so that it runs before the libraries' initialisers, whose garbage would cause a first collection.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// By default Go collects garbage whenever the heap has doubled, from 4 MB on. A short run then
// spends a sixth of its time collecting, and a large app takes twice the memory that it needs.
const (
	// firstHeap is how far the heap may grow before the first collection, which a plan of 1,000 objects then does without.
	firstHeap = 40 << 20
	// smallHeap is how far it may always grow.
	smallHeap = 28 << 20
	// A heap below middleHeap grows by at most room, which keeps a large chart's deploy under 150 MB. Collecting a
	// larger one as often would cost too much.
	middleHeap, room = 64 << 20, 28 << 20
	// budget is the runtime's memory up to which the heap may double.
	budget = 196 << 20
	// minRoom is what a heap near the budget may still grow by. Past the budget it also gets half of the excess.
	minRoom = 12 << 20
)

// init applies those sizes, unless the user has set Go's own variables.
func init() {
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
	percent, limit := paceFor(size(0), size(1)-size(2)-size(3)-size(4))
	debug.SetMemoryLimit(limit)
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new(*byte), func(struct{}) { renewPace() }, struct{}{})
}

// paceFor returns by how much the heap may grow until the next collection, or -1 for any amount,
// and the memory limit. That covers the overhead too: stacks, and the runtime's own data.
func paceFor(live, overhead int64) (percent int, limit int64) {
	if live == 0 {
		return -1, firstHeap + overhead
	}
	if 2*live <= smallHeap {
		return -1, smallHeap + overhead
	}
	if percent = 100; live < middleHeap {
		percent = min(percent, int(100*room/live))
	}
	needed := live + overhead + minRoom
	return percent, max(budget, needed+(needed-budget)/2)
}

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
	smallHeap = 32 << 20
	// largeHeap is the size past which it grows by minGrowth percent only.
	largeHeap = 160 << 20
	minGrowth = 25
	// goMinHeap is Go's own least goal, which it multiplies by the percentage too.
	goMinHeap = 4 << 20
)

// paceCollector chooses the collector's next goal, now and after each collection. GOGC overrules it.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(int64(live[0].Value.Uint64())))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func growthPercent(live int64) int {
	live = max(live, goMinHeap)
	goal := max(smallHeap, min(2*live, largeHeap))
	return int(max(minGrowth, 100*(goal-live)/live))
}

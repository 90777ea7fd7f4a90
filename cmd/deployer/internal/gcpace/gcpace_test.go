package gcpace

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALargerHeapGrowsByLess(t *testing.T) {
	for live, want := range map[int64][2]int64{0: {-1, 50}, 1: {-1, 38}, 14: {-1, 38}, 15: {100, 196}, 40: {70, 196}, 174: {100, 196}, 194: {100, 226}, 4174: {100, 6196}} {
		percent, limit := paceFor(live<<20, 10<<20)
		assert.Equal(t, want, [2]int64{int64(percent), limit >> 20}, "%d MB", live)
	}
}

func TestTheMemoryLimitFollowsTheHeap(t *testing.T) {
	renewPace()
	for _, size := range []int64{2 * smallHeap, 2 * budget} {
		held := make([]byte, size)
		assert.Eventually(t, func() bool {
			runtime.GC()
			return debug.SetMemoryLimit(-1) > size
		}, time.Minute, 10*time.Millisecond)
		runtime.KeepAlive(held)
	}
}

package app

import (
	"sync"
	"time"
)

var lastPlanTime struct {
	sync.Mutex
	nanoseconds int64
}

// planTime returns the time, but never the same one twice. A new app's label is made
// from it, and the clock may not tick between the plans of apps that start together.
func planTime() time.Time {
	lastPlanTime.Lock()
	defer lastPlanTime.Unlock()
	lastPlanTime.nanoseconds = max(time.Now().UnixNano(), lastPlanTime.nanoseconds+1)
	return time.Unix(0, lastPlanTime.nanoseconds)
}

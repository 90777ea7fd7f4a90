package main

import (
	"cmp"
	"slices"
	"time"
)

type step string

const (
	create    step = "create"
	unchanged step = "unchanged deploy"
	diff      step = "diff of the edit"
	edit      step = "deploy of the edit"
)

var allSteps = []step{create, unchanged, diff, edit}

// figures are what one step cost.
type figures struct {
	wall             time.Duration
	peakBytes        int64
	requests, writes int
}

func (f figures) megabytes() float64 { return float64(f.peakBytes) / 1e6 }

// summarise returns the median time of several runs, and the worst of the rest.
func summarise(runs []figures) figures {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b figures) int { return cmp.Compare(a.wall, b.wall) })
	summary := figures{wall: (runs[(len(runs)-1)/2].wall + runs[len(runs)/2].wall) / 2}
	for _, run := range runs {
		summary.peakBytes = max(summary.peakBytes, run.peakBytes)
		summary.requests = max(summary.requests, run.requests)
		summary.writes = max(summary.writes, run.writes)
	}
	return summary
}

// result is how one tool did on one app.
type result struct {
	app, tool   string
	objects     int
	steps       map[step]figures
	roundTrips  int
	delayedWall time.Duration
	err         error
}

// results are grouped by app.
type results []*result

// find returns an empty result for a pair that did not run.
func (rs results) find(app, tool string) *result {
	for _, r := range rs {
		if r.app == app && r.tool == tool {
			return r
		}
	}
	return &result{}
}

func (rs results) byApp() []results {
	var groups []results
	for i, r := range rs {
		if i == 0 || r.app != rs[i-1].app {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], r)
	}
	return groups
}

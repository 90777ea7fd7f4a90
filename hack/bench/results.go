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

	firstInstall step = "first install"
	oneValue     step = "one value changed"

	// These two run through a proxy that delays each request.
	unchangedAfar step = "unchanged, from afar"
	oneValueAfar  step = "one value changed, from afar"

	listRuns     step = "history"
	planRollback step = "plan of a rollback"
)

// figures are what one step cost.
type figures struct {
	wall, cpu        time.Duration
	peakBytes        int64
	requests, writes int
	// roundTrips is known for the steps from afar.
	roundTrips int
}

func (f figures) megabytes() float64 { return float64(f.peakBytes) / 1e6 }

// summarise returns the median time of several runs, and the worst of the rest.
func summarise(runs []figures) figures {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b figures) int { return cmp.Compare(a.wall, b.wall) })
	summary := figures{wall: (runs[(len(runs)-1)/2].wall + runs[len(runs)/2].wall) / 2, cpu: runs[len(runs)/2].cpu}
	for _, run := range runs {
		summary.peakBytes = max(summary.peakBytes, run.peakBytes)
		summary.requests = max(summary.requests, run.requests)
		summary.writes = max(summary.writes, run.writes)
		// A busy machine spreads out requests that do not wait for each other, so the lowest count is the truest.
		summary.roundTrips = min(cmp.Or(summary.roundTrips, run.roundTrips), run.roundTrips)
	}
	return summary
}

// result is how one tool did on one app.
type result struct {
	app, tool string
	objects   int
	// steps sums up runs, and order lists them as they were first measured.
	steps map[step]figures
	runs  map[step][]figures
	order []step
	err   error
}

func (r *result) add(s step, f figures) {
	if r.steps == nil {
		r.steps, r.runs = map[step]figures{}, map[step][]figures{}
	}
	if r.runs[s] == nil {
		r.order = append(r.order, s)
	}
	r.runs[s] = append(r.runs[s], f)
	r.steps[s] = summarise(r.runs[s])
}

func (r *result) merge(round result) {
	for _, s := range round.order {
		for _, f := range round.runs[s] {
			r.add(s, f)
		}
	}
}

// results are grouped by app.
type results []*result

// steps lists the steps that any of the tools has run.
func (rs results) steps() (all []step) {
	for _, r := range rs {
		for _, s := range r.order {
			if !slices.Contains(all, s) {
				all = append(all, s)
			}
		}
	}
	return all
}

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

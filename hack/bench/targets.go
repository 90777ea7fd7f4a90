package main

import (
	"fmt"
	"math"
)

// target is a goal for deployer, with what one of its modes reached. The value
// is NaN if a figure that it needs was not measured.
type target struct {
	name    string
	value   float64
	atLeast bool
	limit   float64
}

func (t target) met() bool {
	if t.atLeast {
		return t.value >= t.limit
	}
	return t.value <= t.limit
}

func (t target) String() string {
	if math.IsNaN(t.value) {
		return "not measured"
	}
	relation, verdict := "≤", "**missed**"
	if t.atLeast {
		relation = "≥"
	}
	if t.met() {
		verdict = "met"
	}
	return fmt.Sprintf("%g (%s %g, %s)", math.Round(t.value*100)/100, relation, t.limit, verdict)
}

// targets returns the goals for a result of deployer's; most apps have only one.
func (rs results) targets(r *result) []target {
	faster := func(s step, peer string, limit float64) target { return rs.fasterTarget(r, s, peer, limit) }
	growth := func(s step) target {
		return target{string(s) + ": times its time at 1,000 objects", r.seconds(s) / rs.find("1000", r.tool).seconds(s), false, 12}
	}
	memory := func(limit float64) target { return target{"peak memory, MB", r.peakMegabytes(), false, limit} }
	roundTrips := roundTripsTarget(r)

	switch r.app {
	case "1000":
		return []target{
			faster(unchanged, kubectl, 15), requestsTarget(r, 20), writesTarget(r),
			faster(diff, kubectl, 20), faster(edit, kubectl, 10),
			faster(create, kubectl, 1), faster(create, helm, 1), memory(90), roundTrips,
		}
	case "10000":
		return []target{growth(unchanged), growth(diff), memory(250), roundTrips}
	case "kube-prometheus":
		peak := target{"unchanged deploy: peak memory, MB", r.figure(unchanged, figures.megabytes), false, 250}
		return []target{faster(unchanged, kubectl, 5), peak, roundTrips}
	default:
		return []target{roundTrips}
	}
}

func requestsTarget(r *result, limit float64) target {
	return target{"unchanged deploy: requests", r.figure(unchanged, func(f figures) float64 { return float64(f.requests) }), false, limit}
}

func writesTarget(r *result) target {
	return target{"unchanged deploy: writes", r.figure(unchanged, func(f figures) float64 { return float64(f.writes) }), false, 0}
}

func roundTripsTarget(r *result) target {
	return target{"unchanged deploy: round trips in sequence", r.figure(unchangedAfar, func(f figures) float64 { return float64(f.roundTrips) }), false, 8}
}

// fasterTarget compares a step with a peer's on the same app.
func (rs results) fasterTarget(r *result, s step, peer string, limit float64) target {
	return target{fmt.Sprintf("%s: times as fast as %s", s, peer), rs.find(r.app, peer).seconds(s) / r.seconds(s), true, limit}
}

func (r *result) figure(s step, of func(figures) float64) float64 {
	f, measured := r.steps[s]
	if !measured {
		return math.NaN()
	}
	return of(f)
}

func (r *result) seconds(s step) float64 {
	return r.figure(s, func(f figures) float64 { return f.wall.Seconds() })
}

func (r *result) peakMegabytes() (peak float64) {
	for _, s := range r.order {
		peak = max(peak, r.figure(s, figures.megabytes))
	}
	return peak
}

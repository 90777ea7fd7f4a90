package forecast

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/deployer/deployer/internal/manifest"
	"github.com/deployer/deployer/pkg/diff"
)

// rollout is how much of one resource a workload holds on its way. Each amount is the least that
// its controller could do with, so a rollout that does not fit by these amounts fits in no order of events.
type rollout struct {
	*workload
	// size is that of a new pod, and exact means that the server has confirmed it.
	size  amount
	exact bool
	// now is held before the plan, and end after it. least is held at all times until a new pod
	// has been admitted, and leastLater from then on.
	now, end, least, leastLater amount
	// first and peak are held along with the first new pod, and with the one that needs the most.
	first, peak amount
	// surges means that old pods stay beside the first new one.
	surges, advanced bool
}

// newRollout takes the sizes of the workload's pods, and how many of them are ready.
func newRollout(w *workload, size amount, old []amount, ready int) *rollout {
	slices.Sort(old)
	r, n := &rollout{workload: w, size: size, now: sum(old)}, w.replicas
	switch {
	case w.completes() && w.starts():
		r.first, r.peak = size, size
	case !w.restarts || n == 0:
		r.least = sum(old[:min(n, len(old))])
		r.leastLater, r.end = r.least, r.least+amount(max(n-len(old), 0))*size
		if w.grows && n > len(old) {
			r.first, r.peak = r.least+size, r.end
		}
	default:
		available := w.minAvailable()
		kept, smallest := min(available, ready), amount(0)
		if kept > 0 {
			smallest = old[0]
		}
		// An old pod goes only when a new one is ready.
		with := func(ready int) amount {
			return amount(min(kept, max(available-ready, 0)))*smallest + amount(ready+1)*size
		}
		r.least, r.leastLater, r.end = amount(kept)*smallest, amount(kept)*min(smallest, size), amount(n)*size
		r.first, r.peak, r.surges = with(0), max(with(0), with(min(available-kept, n-1)), with(n-1)), r.least > 0
	}
	if size == 0 {
		r.first, r.peak = 0, 0 // a quota refuses no pod that takes nothing of it
	}
	return r
}

func sum(amounts []amount) (total amount) {
	for _, a := range amounts {
		total += a
	}
	return total
}

// minAvailable returns how many pods stay available while a workload's pods are replaced.
func (w *workload) minAvailable() int {
	if w.Op == diff.Create || w.Replace || w.unsure {
		return 0
	}
	scaled := func(strategy, field, fallback string, roundUp bool) int {
		value := intstr.Parse(fmt.Sprint(cmp.Or[any](manifest.Map(w.stored.Object, "spec", strategy, "rollingUpdate")[field], fallback)))
		n, _ := intstr.GetScaledValueFromIntOrPercent(&value, w.replicas, roundUp)
		return n
	}
	unavailable, surge := scaled("updateStrategy", "maxUnavailable", "1", true), scaled("updateStrategy", "maxSurge", "0", true)
	if w.kind == manifest.Deployment {
		unavailable, surge = scaled("strategy", "maxUnavailable", "25%", false), scaled("strategy", "maxSurge", "25%", true)
	}
	if manifest.String(w.stored.Object, "spec", "strategy", "type") == "Recreate" {
		return 0
	} else if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return max(w.replicas-unavailable, 0)
}

// precedes reports whether one workload is done before the other is touched.
func (w *workload) precedes(other *workload) bool {
	switch {
	case w.Wait == "" || w.Op != diff.Delete && !w.awaited():
		return false
	case w.app != other.app:
		return other.app.After.Has(w.app.ID)
	}
	return !w.Prune && (other.Prune || w.Stage < other.Stage)
}

// beside returns the least that a rollout holds while another's pods are created.
func (r *rollout) beside(other *rollout) amount {
	switch {
	case other.precedes(r.workload):
		return r.now
	case r.precedes(other.workload), other.kind == manifest.CronJob:
		return r.end
	case r.advanced:
		return r.leastLater
	}
	return r.least
}

// shortfall is a rollout for which a quota is too small.
type shortfall struct {
	*rollout
	// needs is the use of the whole namespace at the point where it stops.
	needs amount
	// shared is set where it would fit alone, but not with these others.
	shared []*rollout
}

// shortfalls plays the rollouts against a limit, of which other pods hold some for good.
func shortfalls(rollouts []*rollout, others, limit amount) (short []shortfall) {
	around := func(r *rollout) amount {
		held := others
		for _, other := range rollouts {
			if other != r {
				held += other.beside(r)
			}
		}
		return held
	}
	// One rollout may make the room that another needs.
	for moved := true; moved; {
		moved = false
		for _, r := range rollouts {
			if !r.advanced && (r.first == 0 || around(r)+r.first <= limit) {
				r.advanced, moved = true, true
			}
		}
	}
	var growing []*rollout
	end := others
	for _, r := range rollouts {
		if end += r.end; r.first > 0 && r.end > r.now {
			growing = append(growing, r)
		}
		if !r.advanced {
			short = append(short, shortfall{rollout: r, needs: around(r) + r.first})
		} else if r.peak > 0 && around(r)+r.peak > limit {
			short = append(short, shortfall{rollout: r, needs: around(r) + r.peak})
		}
	}
	if len(short) > 0 || len(growing) == 0 || end <= limit {
		return short
	}
	// Whichever comes last does not fit. The finding goes to the one that grows most.
	slices.SortStableFunc(growing, func(a, b *rollout) int { return cmp.Compare(b.end-b.now, a.end-a.now) })
	return []shortfall{{growing[0], end, growing[1:]}}
}

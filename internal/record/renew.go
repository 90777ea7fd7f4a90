package record

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/deployer/deployer/internal/cluster"
)

// renew keeps the lock until ctx ends. It gives up once the lock has lapsed and
// the server refuses the renewal, or has failed for giveUpAfter.
func (h *Held) renew(ctx context.Context) {
	var failingSince time.Time
	for cluster.Sleep(ctx, retryEvery) == nil {
		if !passed(h.term.Load().start.Add(renewEvery)) {
			continue
		}
		err := h.Update(ctx, func(*Record) {})
		if err == nil || ctx.Err() != nil {
			failingSince = time.Time{}
			continue
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		}
		refused := cluster.IsRefusal(err) || cluster.IsDenied(err) || apierrors.IsUnauthorized(err)
		if passed(h.term.Load().end) && (refused || time.Since(failingSince) > giveUpAfter) {
			h.lose(fmt.Errorf("%w: %w", errLockLost, err))
		}
	}
}

// beginTerm notes that a write which was sent at started has renewed the lock.
func (h *Held) beginTerm(started time.Time) {
	previous := h.term.Load()
	h.term.Store(&term{started, latest(previous.end, started.Add(h.lease-margin)), make(chan struct{})})
	close(previous.renewed)
	// A lease starts when its write is sent and must last until the next write is stored, so slow writes lengthen it.
	h.lease = min(max(2*time.Since(started)+2*renewEvery, minLease), maxLease)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
